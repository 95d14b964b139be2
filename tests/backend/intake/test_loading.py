import numpy as np
import pytest
import trimesh

from cuspid.geometry.parts import joined
from cuspid.intake import load_case, meshes_for_plan, recognize
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.notation import in_words

from .patients import UPPER, corners, gum, named, patient, plan_for
from .saving import save_all, save_objects, save_teeth3ds, save_vtp

TEETH = patient(0, UPPER, "open")
GUM = gum(0, "upper")
FEW = {tooth: TEETH[tooth] for tooth in (13, 12, 11, 21, 22, 23)}


def box(at, size):
    return Mesh(np.array((cube := trimesh.creation.box([size] * 3)).vertices) + at, np.array(cube.faces))


def shrunk(meshes, mm_per_unit):
    return {key: Mesh(mesh.vertices / mm_per_unit, mesh.faces) for key, mesh in meshes.items()}


def assert_same_teeth(case, teeth):
    assert case.teeth.keys() == teeth.keys()
    for tooth, mesh in teeth.items():
        np.testing.assert_allclose(corners(case.teeth[tooth]), corners(mesh), atol=1e-4)


@pytest.mark.parametrize(("mm", "unit"), [(10, "centimetres"), (25.4, "inches"), (1000, "metres")])
@pytest.mark.parametrize("teeth", [TEETH, patient(1, [41]), patient(1, [36], "rooted")])
def test_units_are_recognized_and_reported(mm, unit, teeth):
    case = recognize(named(shrunk(teeth, mm))).case
    assert (case.mm_per_input_unit, case.notes) == (mm, (f"The meshes were read in {unit}.",))
    assert_same_teeth(case, teeth)


def test_an_unknown_unit_is_asked_for_and_a_wrong_one_refused():
    meshes = named(shrunk(FEW, 3))
    with pytest.raises(BadInput, match=r"near units=[23]"):
        recognize(meshes)
    assert_same_teeth(recognize(meshes, units="3").case, FEW)
    with pytest.raises(BadInput, match="In the given units="):
        recognize(named(FEW), units="cm")
    with pytest.raises(BadInput, match=r"Tooth 12 .* far smaller"):
        recognize(named(FEW | shrunk({12: FEW[12]}, 1000)))


@pytest.mark.parametrize("options", [{"units": "furlongs"}, {"units": "nan"}, {"notation": "iso"}, {"jaw": "left"}])
def test_a_bad_option_lists_the_choices(options):
    with pytest.raises(BadInput, match=f"{next(iter(options))}= cannot be"):
        recognize(named(FEW), **options)


@pytest.mark.parametrize(
    "write",
    [
        lambda at: save_all(named(FEW, lambda t: f"{in_words(t)}.OBJ") | {"Tooth_UpperJaw.stl": GUM}, at),
        lambda at: save_objects(shrunk(named(FEW, "Tooth.{}".format) | {"Gingiva": GUM}, 1000), at / "case 7.glb"),
        lambda at: save_teeth3ds(FEW | {0: GUM}, at / "01A6GW4A_upper.obj"),
        lambda at: save_vtp(FEW | {0: GUM}, at / "upper.vtp").parent,
    ],
)
def test_a_case_and_its_gum_come_back_from_each_form_and_again_for_its_plan(write, tmp_path):
    path = write(tmp_path / "Zähne 歯")
    case = load_case(path)
    assert_same_teeth(case, FEW)
    np.testing.assert_allclose(corners(case.gums["upper"]), corners(GUM), atol=1e-4)
    again = meshes_for_plan(path, plan_for(case))
    assert_same_teeth(again, FEW)
    assert again.gums["upper"].hash == case.gums["upper"].hash


def test_a_plan_finds_its_teeth_under_other_names_and_refuses_other_meshes(tmp_path):
    specked = FEW | {11: joined([FEW[11], box(FEW[11].vertices[0] + 30, 0.3)])}
    plan = plan_for(load_case(save_all(named(specked), tmp_path / "a")))
    save_all(named(specked, lambda tooth: f"{99 - tooth}.stl"), tmp_path / "b")
    (tmp_path / "b" / "junk.stl").touch()
    assert_same_teeth(meshes_for_plan(tmp_path / "b", plan), FEW)
    save_all({"12.stl": Mesh(FEW[12].vertices + 0.01, FEW[12].faces)}, tmp_path / "a")
    with pytest.raises(BadInput, match="other meshes: tooth 12 "):
        meshes_for_plan(tmp_path / "a", plan)


def test_strays_are_left_out_and_notes_name_no_file():
    centre = TEETH[13].vertices.mean(0)
    strays = {
        "Smith attachment 13.stl": box(centre + 4, 2.5),
        "Smith marker.stl": box(joined(TEETH.values()).vertices.mean(0), 8),
        "Smith whole scan.stl": joined([*TEETH.values(), GUM]),
    }
    found = recognize(named(TEETH) | strays)
    assert (found.case.teeth, found.case.gums, found.left_out) == (TEETH, {}, list(strays))
    assert "3 meshes were left out" in found.case.notes[0] and "Smith" not in found.case.notes[0]


def test_specks_away_from_a_tooth_go_and_fragments_at_it_stay():
    at_it = joined([FEW[11], box(FEW[11].vertices[0], 0.4)])
    far = [box(FEW[11].vertices.max(0) + away, 0.3) for away in (3, 900)]
    case = recognize(named(FEW | {11: joined([at_it, *far])})).case
    assert case.teeth[11].hash == at_it.hash
    assert case.notes == ("Loose specks away from tooth 11 were dropped.",)


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        (Mesh(np.empty((0, 3)), np.empty((0, 3), int)), "empty"),
        (Mesh(np.vstack([FEW[12].vertices[1:], [[0, np.nan, 0]]]), FEW[12].faces), "NaN"),
        (Mesh(FEW[12].vertices * 0, FEW[12].faces), "no area"),
        (Mesh(FEW[12].vertices * 1e300, FEW[12].faces), "absurd"),
        (Mesh(FEW[12].vertices, np.resize(FEW[12].faces, (1_000_001, 3))), "1,000,001 triangles"),
    ],
)
def test_an_unusable_mesh_is_named(mesh, message):
    with pytest.raises(BadInput, match=rf"12\.stl .*{message}"):
        recognize(named(FEW | {12: mesh}))


def test_too_many_teeth_and_an_unsegmented_jaw():
    with pytest.raises(BadInput, match="53 teeth"):
        recognize({f"scan {index}": FEW[11] for index in range(53)})
    with pytest.raises(BadInput, match="no teeth were found on it"):
        recognize({"upper.stl": GUM})


def test_the_command_lists_numbers_and_takes_corrections(run_cuspid, tmp_path):
    save_all(named(FEW, lambda tooth: "a=b.stl" if tooth == 23 else f"{tooth}.stl") | {"gum.stl": GUM}, tmp_path)
    done = run_cuspid("teeth", tmp_path, "--number", "a=b.stl=23", "--number", "13=0", "--units", "mm")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert [row[0] for row in rows] == ["FDI", "11", "12", "21", "22", "23", "upper"]
    assert rows[5] == ["23", "11", "UL3", "upper", "left", "canine", "a=b.stl"]
    assert run_cuspid("teeth", tmp_path, "--number", "23").returncode == 2


def test_another_programs_index_hides_no_tooth(tmp_path):
    save_all({f"upper_{tooth}.stl": mesh for tooth, mesh in FEW.items()}, tmp_path)
    (tmp_path / "models.json").write_text("{}")
    assert_same_teeth(load_case(tmp_path), FEW)


def test_a_tooth_that_is_there_only_in_another_format_is_not_taken_for_missing(tmp_path):
    save_all({f"{tooth}.stl": mesh for tooth, mesh in FEW.items()}, tmp_path)
    for name in ("11.3mf", "upper.dcm", "project.fbx"):
        (tmp_path / name).touch()
    assert_same_teeth(load_case(tmp_path), FEW)
    (tmp_path / "14.3mf").touch()
    with pytest.raises(BadInput, match=r"cannot read 14\.3mf"):
        load_case(tmp_path)
