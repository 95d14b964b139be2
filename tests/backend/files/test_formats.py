import contextlib
import json

import numpy as np
import pytest
import trimesh

from cuspid.intake import read_mesh, read_meshes, write_stl
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from tests.backend.intake.patients import corners, crown
from tests.backend.intake.saving import save, save_objects, save_teeth3ds, save_vtp

BALL = Mesh(np.array((ball := trimesh.creation.icosphere(1, 4)).vertices), np.array(ball.faces))
PARTS = {tooth: Mesh(BALL.vertices + tooth, BALL.faces) for tooth in (0, 11, 26)}
WRITERS = {
    "binary.stl": lambda path: save(BALL, path),
    "text.STL": lambda path: save(BALL, path, file_type="stl_ascii"),
    "plain.obj": lambda path: save(BALL, path),
    "binary.ply": lambda path: save(BALL, path),
    "text.ply": lambda path: save(BALL, path, encoding="ascii"),
    "scene.glb": lambda path: save_objects({"ball": BALL}, path),
    "zipped.vtp": lambda path: save_vtp({11: BALL}, path),
    "raw.vtp": lambda path: save_vtp({11: BALL}, path, "raw", zipped=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_triangles(name, tmp_path):
    file = WRITERS[name](tmp_path / "Ünïcode 患者" / name)
    np.testing.assert_allclose(corners(read_mesh(file)), corners(BALL), atol=1e-5)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.7])
def test_a_file_cut_short_is_refused_by_name(name, share, tmp_path):
    file = WRITERS[name](tmp_path / name)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)].rstrip())
    with pytest.raises(BadInput, match=name):
        read_mesh(file)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # numpy, on the numbers that trimesh cannot read
@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_a_mesh_or_a_message(name, tmp_path):
    file = WRITERS[name](tmp_path / name)
    sound, random = file.read_bytes(), np.random.default_rng(0)
    insertions = (b"", b"-", b"\n", b"99999999999999999999", b"\xff\xff\xff\x7f", b"nan ", b'"', b"\0")
    for _ in range(60):
        at = int(len(sound) * random.random() ** 2)  # more often in the header
        file.write_bytes(sound[:at] + insertions[random.integers(len(insertions))] + sound[at + random.integers(6) :])
        with contextlib.suppress(BadInput):
            assert read_mesh(file).flaw is None


def test_written_stl_is_read_back_with_its_hash_and_by_trimesh(tmp_path):
    write_stl(mesh := crown(36, 0), tmp_path / "36.stl")
    assert read_mesh(tmp_path / "36.stl").hash == mesh.hash
    assert trimesh.load_mesh(tmp_path / "36.stl").volume > 100


@pytest.mark.parametrize(
    "edit", [lambda b: b"solid" + b[5:], lambda b: b[:80] + bytes(4) + b[84:], lambda b: b + b"\r\n"]
)
def test_binary_stl_as_careless_exporters_write_it(edit, tmp_path):
    file = save(BALL, tmp_path / "11.stl")
    file.write_bytes(edit(file.read_bytes()))
    assert read_mesh(file).hash == BALL.hash


@pytest.mark.parametrize("name", ["text.STL", "plain.obj", "text.ply"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", " \t"),
        lambda text: text.rstrip(),
        lambda text: text + "\n\n",
    ],
)
def test_text_as_editors_save_it(name, edit, tmp_path):
    file = WRITERS[name](tmp_path / name)
    file.write_bytes(edit(file.read_text()).encode())
    np.testing.assert_allclose(corners(read_mesh(file)), corners(BALL), atol=1e-5)


def test_ply_with_a_remark_in_another_encoding(tmp_path):
    file = save(BALL, tmp_path / "11.ply")
    file.write_bytes(file.read_bytes().replace(b"comment", "comment Müller".encode("cp1252")))
    assert read_mesh(file).hash == BALL.hash


def test_obj_with_quads_colours_texture_indices_negative_indices_and_decimal_commas(tmp_path):
    (file := tmp_path / "a.obj").write_text(
        "mtllib absent.mtl\nv 0 0 0 .1 .2 .3\nv 1,5 0 0\nv 1 1 0 # a remark\nv 0 1 \\\n 0\nvt 0 0\nvn 0 0 1\n"
        "f 1/1/1 2/1/1 3//1 4/1\nv 0 0 2\nf -1 -2 -3\nl 1 2\n"
    )
    mesh = read_mesh(file)
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [4, 3, 2]]
    assert mesh.vertices.tolist() == [[0, 0, 0], [1.5, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 2]]


@pytest.mark.parametrize("suffix", ["obj", "glb", "stl"])
def test_a_file_of_objects_keeps_their_names_and_places(suffix, tmp_path):
    found = read_meshes(save_objects({"UR1": PARTS[11], "UL6": PARTS[26]}, tmp_path / f"case 12.{suffix}"))
    assert set(found) == {f"case 12.{suffix}: UR1", f"case 12.{suffix}: UL6"}
    np.testing.assert_allclose(corners(found[f"case 12.{suffix}: UL6"]), corners(PARTS[26]), atol=1e-5)


def test_pieces_of_the_tooth_that_a_file_is_named_after_are_one_mesh(tmp_path):
    found = read_meshes(save_objects({"crown": PARTS[0], "root": PARTS[11]}, tmp_path / "36.obj"))
    assert {name: len(mesh.faces) for name, mesh in found.items()} == {"36.obj": 2 * len(BALL.faces)}


@pytest.mark.parametrize(
    "options",
    [
        {"form": "ascii", "zipped": False, "array": "PredictedID", "on": "Point"},
        {"form": "binary", "zipped": False, "array": "Universal_ID", "on": "Point"},
        {"form": "binary", "word": "UInt64"},
        {"form": "base64", "zipped": False},
        {"form": "raw"},
    ],
)
def test_vtp_is_cut_by_its_labels(options, tmp_path):
    found = read_meshes(save_vtp(PARTS, tmp_path / "upper.vtp", **options))
    assert list(found) == ["upper.vtp: gum", "upper.vtp: label 8", "upper.vtp: label 14"]
    np.testing.assert_allclose(corners(found["upper.vtp: label 14"]), corners(PARTS[26]), atol=1e-5)


def test_obj_labels_follow_the_files_own_vertex_order(tmp_path):
    file = save_teeth3ds(PARTS, tmp_path / "scan.obj")
    np.testing.assert_allclose(corners(read_meshes(file)["scan.obj: label 11"]), corners(PARTS[11]), atol=1e-5)
    file.with_suffix(".json").write_text(json.dumps({"labels": [0, 11]}))
    with pytest.raises(BadInput, match="126 vertices but 2 labels"):
        read_meshes(file)


def test_a_folder_gives_its_meshes_and_those_of_its_jaws(tmp_path):
    for name in ("11.STL", "Lower/31.ply", "backup/11.stl"):
        save(BALL, tmp_path / name)
    for name in ("._11.STL", "notes.txt", "11.mtl", "broken.stl"):
        (tmp_path / name).write_text("no mesh")
    assert list(read_meshes(tmp_path, leave_out=["broken"])) == ["11.STL", "Lower/31.ply"]


def test_paths_without_meshes_say_what_to_give(tmp_path):
    (tmp_path / "initial").mkdir()
    (tmp_path / "scan.dcm").touch()
    for path, message in (
        (tmp_path, "such as initial"),
        (tmp_path / "scan.dcm", "Save it as"),
        (tmp_path / "x", "Check"),
    ):
        with pytest.raises(BadInput, match=message):
            read_meshes(path)


def blank_stl(path, triangles):
    with path.open("wb") as file:
        file.write(bytes(80) + triangles.to_bytes(4, "little"))
        file.truncate(84 + 50 * triangles)


def test_limits_are_enforced_from_the_headers(tmp_path):
    (tmp_path / "10.obj").write_text("reading this one would be refused first")
    blank_stl(tmp_path / "11.stl", 1_000_001)
    with pytest.raises(BadInput, match=r"11.stl has 1,000,001 triangles"):
        read_meshes(tmp_path)
    for tooth in range(11, 23):
        blank_stl(tmp_path / f"{tooth}.stl", 900_000)
    with pytest.raises(BadInput, match="most is 10,000,000"):
        read_meshes(tmp_path)
