import numpy as np
import pytest

from cuspid.geometry.parts import joined
from cuspid.intake import recognize
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.notation import label
from tests.mean_mouth import ALL, random_motion

from .patients import LOWER, UPPER, anonymous, corners, crown, named, patient, poses


@pytest.mark.parametrize(
    ("teeth", "form", "drop_mm"),
    [
        pytest.param(ALL, "closed", 6.5, id="in bite"),
        pytest.param(ALL, "open", 0, id="each jaw centred on its own"),
        pytest.param([t for t in ALL if t not in (12, 25, 36, 47)], "rooted", 20, id="missing teeth, mouth open"),
        pytest.param([*LOWER, 38, 48], "open", 6.5, id="third molars"),
        pytest.param(UPPER[7:], "open", 6.5, id="one quadrant"),
    ],
)
def test_unnamed_teeth_are_numbered_from_geometry(teeth, form, drop_mm):
    meshes, numbers = anonymous(patient(1, teeth, form, drop_mm=drop_mm))
    found = recognize(meshes)
    assert found.numbers == numbers
    assert "numbered from their geometry" in found.case.notes[0]


def test_jaws_side_by_side_as_on_a_printers_plate():
    lying = random_motion(1)
    turned_over = lying @ rigid.from_vector(np.array([75, 0, 0, 0, 0, np.pi])) @ rigid.inverse(lying)
    meshes, numbers = anonymous({t: m.moved(turned_over) if t in LOWER else m for t, m in patient(1).items()})
    assert recognize(meshes).numbers == numbers


def test_an_arch_saved_as_one_mesh_is_split_into_its_teeth():
    teeth = patient(2, UPPER)
    case = recognize({"upper.stl": joined(teeth.values())}).case
    assert all((corners(case.teeth[tooth]) == corners(mesh)).all() for tooth, mesh in teeth.items())


def test_names_that_only_count_are_not_taken_for_universal_numbers():
    counted = {f"{index}.stl": tooth for index, tooth in enumerate(fdi.along_arch(ALL, "upper"), start=1)}
    teeth = patient(3, UPPER, "open")
    assert recognize({name: teeth[tooth] for name, tooth in counted.items()}).numbers == counted


@pytest.mark.parametrize(
    "teeth", [ALL, [18, *UPPER, 28], LOWER, [11, 12, 13, 21, 22, 23], [14, 15, 16], [11, 21], [14]]
)
@pytest.mark.parametrize("notation", ["fdi", "universal", "palmer"])
def test_the_notation_is_decided_by_the_whole_set_and_its_geometry(teeth, notation):
    numbers = {f"{label(tooth, notation)}.stl": tooth for tooth in teeth}
    meshes = patient(4, teeth, "open")
    assert recognize({name: meshes[tooth] for name, tooth in numbers.items()}).numbers == numbers


@pytest.mark.parametrize("notation", ["fdi", "universal", "palmer"])
def test_milk_teeth_among_permanent_ones(notation):
    teeth = patient(5, [16, 55, 54, 53, 12, 11, 21, 22, 63, 64, 65, 26])
    case = recognize(named(teeth, lambda tooth: f"tooth_{label(tooth, notation)}.stl")).case
    assert case.teeth == teeth


def test_what_geometry_cannot_settle_is_asked_for():
    teeth = patient(6, [14, 15])
    with pytest.raises(BadInput, match=r"numbers=\{'one\.stl': 'FDI'\}"):
        recognize({"one.stl": teeth[14], "two.stl": teeth[15]})
    assert (
        recognize({"one.stl": teeth[14], "two.stl": teeth[15]}, numbers={"one": 14, "two.stl": 15}).case.teeth == teeth
    )
    with pytest.raises(BadInput, match="names no mesh"):
        recognize(named(teeth), numbers={"three": 16})
    assert list(recognize({"14.stl": teeth[14]}, notation="universal").case.teeth) == [26]


def test_one_unnamed_tooth_takes_the_number_of_its_gap():
    teeth = patient(7, UPPER)
    found = recognize(named(teeth, lambda tooth: "rescan.stl" if tooth == 23 else f"{tooth}.stl"))
    assert found.case.teeth == teeth
    assert "Tooth 23" in found.case.notes[0]


@pytest.mark.parametrize(
    ("renamed", "message"),
    [
        ({tooth: fdi.mirrored(tooth) for tooth in LOWER}, "Left and right are swapped in the lower jaw"),
        (dict(zip(ALL, ALL[21:] + ALL[14:21] + ALL[7:14] + ALL[:7], strict=True)), "upper jaw are lower teeth"),
        ({31: 41, 41: 31}, "31 and 41 stand out of order"),
        ({13: 14, 14: 13}, "13 and 14 stand out of order"),
        ({16: 46, 46: 16}, "16 looks like a lower right first molar"),
    ],
)
def test_numbers_that_contradict_the_geometry_are_named(renamed, message):
    with pytest.raises(BadInput, match=message):
        recognize(named(patient(8, form="open"), lambda tooth: f"{renamed.get(tooth, tooth)}.stl"))


def test_wrong_names_are_settled_by_the_options():
    teeth = patient(9, UPPER)
    swapped = named(teeth, lambda tooth: f"{fdi.mirrored(tooth)}.stl")
    assert recognize(swapped, notation="none").case.teeth == teeth
    assert recognize(swapped, numbers={f"{fdi.mirrored(tooth)}": tooth for tooth in teeth}).case.teeth == teeth
    insisted = recognize(swapped, numbers={f"{tooth}": tooth for tooth in teeth}).case
    assert insisted.teeth[11] is teeth[21] and "swapped" in insisted.notes[0]
    with pytest.raises(BadInput, match="not in the lower jaw"):
        recognize(named(patient(9, [14, 15, 16]), lambda tooth: label(tooth, "palmer")), jaw="lower")


def test_one_mesh_under_two_numbers_and_two_meshes_under_one():
    meshes = named(patient(10, LOWER))
    with pytest.raises(BadInput, match="Teeth 35 and 36 are the same mesh"):
        recognize(meshes | {"35.stl": meshes["36.stl"]})
    with pytest.raises(BadInput, match=r"31\.stl and 31 copy\.stl are both tooth 31"):
        recognize(meshes | {"31 copy.stl": meshes["41.stl"]})


@pytest.mark.parametrize("seed", range(12))
def test_severe_crowding_is_no_contradiction(seed):
    teeth = patient(seed, form=("closed", "open", "rooted")[seed % 3], crookedness=2.0)
    assert recognize(named(teeth)).case.teeth.keys() == teeth.keys()


def test_a_transposed_canine_is_no_contradiction():
    places = poses(11, UPPER)
    places[13], places[14] = places[14], places[13]
    teeth = {tooth: crown(tooth, 11).moved(pose) for tooth, pose in places.items()}
    assert recognize(named(teeth)).case.teeth == teeth
