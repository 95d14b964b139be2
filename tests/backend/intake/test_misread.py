"""Inputs that are not what they seem: each is mended with a note, or refused with its cause."""

import numpy as np
import pytest
import trimesh

import cuspid
from cuspid.geometry.parts import joined, part
from cuspid.geometry.queries import distances_mm
from cuspid.geometry.surface import weld
from cuspid.intake import Case, Scan, load_case, meshes_for_plan, recognize
from cuspid.intake.checking import with_checked_labels
from cuspid.intake.meshes.plausibility import teeth_in
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from tests.mean_mouth import mouth, random_motion

from .patients import (
    LOWER,
    UPPER,
    anonymous,
    core,
    corners,
    crown,
    enamel_cap,
    gum,
    named,
    patient,
    plan_for,
    poses,
    with_roots,
    worn,
)
from .saving import save_all, save_objects, save_teeth3ds

TEETH = patient(0, UPPER, "open")
GUM = gum(0, "upper")
BALL = trimesh.creation.icosphere(3, 4.5)


def altered(seed, teeth, change, form="closed"):
    return {tooth: change(crown(tooth, seed, form), tooth).moved(pose) for tooth, pose in poses(seed, teeth).items()}


def patch(width_mm, bend=0.02, at=28):
    """A square of gum where a tooth would stand, bent one way."""
    x, y = np.mgrid[-0.5:0.5:12j, -0.5:0.5:12j].reshape(2, -1) * width_mm
    first = np.arange(144).reshape(12, 12)[:-1, :-1].reshape(-1, 1)
    faces = np.vstack([first + np.array([0, 12, 1]), first + np.array([1, 12, 13])])
    return Mesh(np.column_stack([x, y, -bend * y**2]), faces).moved(poses(0, [at])[at])


def merged(teeth, lost, kept):
    return {tooth: joined([teeth[lost], it]) if tooth == kept else it for tooth, it in teeth.items() if tooth != lost}


def halves(mesh):
    side = corners(mesh).mean(1)[:, 0] > mesh.vertices[:, 0].mean()
    return part(mesh.vertices, mesh.faces[side]), part(mesh.vertices, mesh.faces[~side])


def labelled(parts):
    whole = joined(parts.values())
    return Case.from_scans(Scan(whole, np.repeat(list(parts), [len(it.faces) for it in parts.values()])))


@pytest.mark.parametrize(
    "hollowed",
    [
        pytest.param(lambda mesh, _: enamel_cap(mesh, 0.3, 0.5), id="thin shell"),
        pytest.param(lambda mesh, _: enamel_cap(mesh, 1.2, 2), id="thick shell"),
        pytest.param(lambda mesh, _: joined([mesh, Mesh(0.7 * mesh.vertices, mesh.faces)]), id="closed void"),
    ],
)
def test_of_a_hollow_crown_the_outside_is_planned_and_found_again(hollowed, tmp_path):
    teeth = [46, 44, 43, 41]
    solid, hollow = patient(1, teeth), altered(1, teeth, hollowed)
    shifted = {tooth: Mesh(mesh.vertices + 1, mesh.faces) for tooth, mesh in hollow.items()}
    case = load_case(
        save_all(named(hollow), tmp_path / "a"), save_all(named(shifted, "end {}.stl".format), tmp_path / "b")
    )
    assert "hollow teeth 41, 43, 44 and 46" in case.notes[0]
    for tooth, mesh in case.teeth.items():
        assert np.quantile(distances_mm(mesh.vertices, solid[tooth]), 0.99) < 0.01
        assert np.quantile(distances_mm(solid[tooth].vertices, mesh), 0.6) < 0.01
        np.testing.assert_allclose(case.target[tooth][:3, 3], 1, atol=0.02)
    again = meshes_for_plan(tmp_path / "a", plan_for(case))
    assert [mesh.hash for mesh in again.teeth.values()] == [mesh.hash for mesh in case.teeth.values()]
    assert with_checked_labels(case) is case
    assert len(with_checked_labels(labelled(hollow)).teeth[46].faces) < len(hollow[46].faces)
    with pytest.raises(BadInput, match="inner wall of the hollow teeth 41, 43, 44 and 46"):
        cuspid.plan(Case(hollow))


@pytest.mark.parametrize(("count", "splay"), [(2, 0), (3, -6), (3, 12)])
def test_a_forked_root_is_neither_a_cavity_nor_two_teeth(count, splay):
    molar = with_roots(crown(16, 0), count, splay)
    assert teeth_in(molar) == "one"
    assert recognize({"UR6.stl": molar}).case.teeth[16] is molar


@pytest.mark.parametrize("teeth", [UPPER, [tooth for tooth in LOWER if fdi.position(tooth) < 7]])
def test_dentin_cores_are_numbered_as_the_adult_teeth_that_they_are(teeth):
    meshes, numbers = anonymous(altered(0, teeth, lambda mesh, _: core(mesh, 1.25, 2)))
    assert recognize(meshes).numbers == numbers


def test_worn_teeth_are_numbered_by_their_places_and_keep_their_gum(tmp_path):
    teeth = altered(0, UPPER, lambda mesh, tooth: worn(mesh, 3.5, tooth), "open")
    counted = dict(enumerate([GUM, *(teeth[tooth] for tooth in fdi.along_arch(teeth, "upper"))]))
    case = load_case(save_teeth3ds(counted, tmp_path / "upper.obj"))
    assert list(case.gums) == ["upper"] and list(case.teeth) == UPPER
    assert all(np.allclose(case.teeth[t].vertices.mean(0), teeth[t].vertices.mean(0), atol=0.01) for t in teeth)


def test_a_jaws_name_that_sound_teeth_belie_is_asked_about():
    meshes = {f"lower {name}": mesh for name, mesh in anonymous(TEETH)[0].items()}
    with pytest.raises(BadInput, match=r"not shaped like lower teeth\. Give jaw="):
        recognize(meshes)


ROW = fdi.along_arch(UPPER, "upper")
COUNTS = {
    "no last molars": (ROW, 1, (17, 27)),
    "from the left, three absent": (ROW[::-1], 1, (15, 12, 26)),
    "from the midline": (ROW[6::-1] + ROW[7:], 1, (11, 24)),
    "a lower jaw with room for third molars": (fdi.along_arch(LOWER, "lower"), 2, (36,)),
}


@pytest.mark.parametrize(("row", "first", "absent"), COUNTS.values(), ids=COUNTS)
def test_labels_that_count_are_numbered_whatever_is_missing(row, first, absent):
    numbers = {f"scan.vtp: label {label}": tooth for label, tooth in enumerate(row, first) if tooth not in absent}
    teeth = patient(2, row, "open")
    assert recognize({name: teeth[tooth] for name, tooth in numbers.items()}).numbers == numbers


def test_universal_numbers_stand_where_they_could_be_a_count_and_are_refused_when_mirrored():
    numbers = {f"{label}.stl": tooth for label, tooth in enumerate(ROW[1:-1], 3)}
    found = recognize({name: TEETH[tooth] for name, tooth in numbers.items()})
    assert found.numbers == numbers and "Universal" in found.case.notes[0]
    with pytest.raises(BadInput, match="Left and right are swapped"):
        recognize({f"{label}.stl": TEETH[tooth] for label, tooth in enumerate(ROW[::-1], 2)})


@pytest.mark.parametrize("form", ["open", "closed", "rooted"])
@pytest.mark.parametrize(("lost", "kept"), [(12, 11), (25, 26), (17, 16), (41, 31)])
def test_two_teeth_as_one_are_refused_by_name_as_files_and_as_labels(lost, kept, form):
    teeth = merged(patient(0, UPPER if lost in UPPER else LOWER, form), lost, kept)
    with pytest.raises(BadInput, match=rf"Tooth {kept} is .*(one tooth|two teeth) \({kept}\.stl\)"):
        recognize(named(teeth))
    with pytest.raises(BadInput, match=f"Tooth {kept} is .*(one tooth|two teeth)"):
        with_checked_labels(labelled(teeth))


def test_two_teeth_as_one_without_numbers_or_confirmed_as_a_bridge():
    teeth = merged(TEETH, 15, 14)
    with pytest.raises(BadInput, match="more than one tooth"):
        recognize(anonymous(teeth)[0])
    assert "Tooth 14 is more than one tooth" in recognize(named(teeth), numbers={"14": 14}).case.notes[0]


def test_a_label_on_a_whole_row_of_teeth_is_not_left_out(tmp_path):
    parts = {tooth: TEETH[tooth] for tooth in ROW[:7]} | {21: joined(TEETH[tooth] for tooth in ROW[7:]), 0: GUM}
    with pytest.raises(BadInput, match="label 21 is more than one tooth"):
        load_case(save_teeth3ds(parts, tmp_path / "upper.obj"))


@pytest.mark.parametrize("bend", [0.02, 0.15], ids=["flat", "ridge"])
def test_a_patch_of_gum_is_no_tooth(bend, tmp_path):
    parts = TEETH | {28: patch(8, bend), 0: GUM}
    with pytest.raises(BadInput, match=r"Tooth 28 is not shaped like a tooth \(upper.obj: label 28\)"):
        load_case(save_teeth3ds(parts, tmp_path / "upper.obj"))
    with pytest.raises(BadInput, match="Tooth 28 is not shaped like a tooth"):
        cuspid.plan(labelled(parts))


def test_gum_in_a_gap_lies_too_low_to_be_a_worn_tooth():
    pose = poses(0, [15])[15]
    low = patch(8, at=15)
    with pytest.raises(BadInput, match="Tooth 15 is not shaped like a tooth"):
        recognize(named(TEETH | {15: Mesh(low.vertices - 2 * pose[:3, 2], low.faces)}))


def test_the_top_of_an_erupting_molar_is_a_tooth():
    molar = crown(27, 0)
    heights = corners(molar).mean(1)[:, 2]
    assert teeth_in(part(molar.vertices, molar.faces[heights > heights.max() - 2])) == "one"


@pytest.mark.parametrize("other_jaw", [lambda tooth: tooth + 20, lambda tooth: 50 - tooth + 2 * (tooth % 10)])
def test_one_arch_under_labels_of_both_jaws_is_refused_naming_them(other_jaw):
    teeth = dict(TEETH)
    for tooth in (11, 12, 13, 14, 15):
        teeth[tooth], teeth[other_jaw(tooth)] = halves(TEETH[tooth])
    with pytest.raises(BadInput, match=r"other jaw's arch \([34]1\.stl, [34]2\.stl"):
        recognize(named(teeth))


def test_one_tooth_under_the_other_jaws_number_or_under_two():
    with pytest.raises(BadInput, match="tooth 46 lies in the other jaw's arch"):
        recognize(named(TEETH, lambda tooth: f"{46 if tooth == 16 else tooth}.stl"))
    with pytest.raises(BadInput, match="Teeth 27 and 28 are parts of one tooth"):
        recognize(named(TEETH | dict(zip((27, 28), halves(weld(TEETH[27])), strict=True))))


@pytest.mark.parametrize("name", ["scan.obj", "upper.obj"])
def test_specks_with_labels_are_dropped_with_a_note(name, tmp_path):
    parts = TEETH | {18: joined([patch(1.5, at=18), patch(1.5, at=28)]), 28: patch(3), 0: GUM}
    path = save_teeth3ds(parts | {36: patch(1, at=18)}, tmp_path / name)
    case = load_case(path)
    assert (list(case.teeth), list(case.gums)) == (UPPER, ["upper"])
    assert case.notes == ("What was marked as teeth 18, 28 and 36 is far too small to be a tooth, and was dropped.",)
    assert list(meshes_for_plan(path, plan_for(case)).teeth) == UPPER
    checked = with_checked_labels(labelled(parts))
    assert list(checked.teeth) == checked.scans["upper"].teeth == UPPER and "18 and 28" in checked.notes[0]


def test_a_speck_in_a_file_of_its_own_is_dropped_too():
    ball = trimesh.creation.icosphere(1, 1.0)
    speck = Mesh(ball.vertices + patch(1).vertices[0], np.array(ball.faces))
    case = recognize(named(TEETH | {28: speck})).case
    assert case.teeth == TEETH and "tooth 28 is far too small" in case.notes[0]


@pytest.mark.parametrize(("others", "loose"), [(3, False), (12, False), (1, True)])
def test_jaws_as_single_objects_among_any_number_of_others(others, loose, tmp_path):
    teeth = patient(1)
    upper = {tooth: teeth[tooth] for tooth in UPPER}
    objects = {"Piece_3": joined(teeth[tooth] for tooth in LOWER)}
    objects |= named(upper, "Tooth_{}".format) if loose else {"Piece_4": joined(upper.values())}
    for index in range(others):
        block = trimesh.creation.box((55, 6, 45)).apply_translation((0, (-1) ** index * (18 + 7 * (index // 2)), 0))
        objects[f"Block_{5 + index}"] = Mesh(np.array(block.vertices), np.array(block.faces)).moved(random_motion(1))
    case = load_case(path := save_objects(objects, tmp_path / "head.glb"))
    assert all(np.allclose(corners(case.teeth[tooth]), corners(mesh), atol=1e-3) for tooth, mesh in teeth.items())
    assert meshes_for_plan(path, plan_for(case)).teeth.keys() == teeth.keys()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda it: Mesh(it.vertices, it.faces[it.vertices[it.faces[:, 0], 2] > it.vertices[:, 2].mean()]),
            "only part",
        ),
        (lambda it: Mesh(BALL.vertices + it.vertices.mean(0), BALL.faces), "not shaped like a tooth"),
        (lambda it: Mesh((it.vertices - it.vertices.mean(0)) * (-1, -1, 1) + it.vertices.mean(0), it.faces), "upside"),
    ],
)
def test_half_a_tooth_a_ball_and_a_tooth_on_its_head_are_refused(spoil, message):
    teeth = {tooth: mesh for tooth, mesh in mouth().teeth.items() if tooth < 30}
    with pytest.raises(BadInput, match=message) as refusal:
        recognize({f"{tooth}.stl": mesh for tooth, mesh in (teeth | {16: spoil(teeth[16])}).items()})
    assert refusal.value.teeth == [16]
