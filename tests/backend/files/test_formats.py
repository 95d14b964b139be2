import contextlib
import json
import lzma
import struct

import numpy as np
import pytest
import trimesh

from cuspid.intake import Scan, read_mesh, read_meshes, write_stl
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from tests.backend.intake.patients import corners, crown
from tests.backend.intake.saving import lz4_block, save, save_objects, save_teeth3ds, save_vtp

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
    "edit",
    [
        lambda b: b"solid" + b[5:],
        lambda b: b[:80] + bytes(4) + b[84:],
        lambda b: b + b"\r\n",
        lambda b: b + bytes(1000),
        lambda b: b + b"endsolid " + b"tooth " * 20,
    ],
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


def test_binary_stl_with_more_triangles_than_it_counts_is_not_read_in_part(tmp_path):
    file = save(BALL, tmp_path / "11.stl")
    file.write_bytes(file.read_bytes()[:80] + struct.pack("<I", 40) + file.read_bytes()[84:])
    with pytest.raises(BadInput, match="counts 40 triangles, not 80"):
        read_mesh(file)


@pytest.mark.parametrize(
    ("form", "order", "end"),
    [("binary_little_endian", "<", b""), ("binary_little_endian", "<", b"\n"), ("binary_big_endian", ">", bytes(9))],
)
def test_binary_ply_with_mixed_polygons_other_properties_and_trailing_bytes(form, order, end, tmp_path):
    points, polygons = np.arange(18.0).reshape(6, 3) ** 2, [(0, 1, 2), (0, 2, 3, 4), (5, 4, 3, 2, 1)]
    header = f"ply\nformat {form} 1.0\nelement vertex 6\nproperty uchar red\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz")
    header += "element face 3\nproperty list ushort uint vertex_indices\nproperty list uchar float texcoord\n"
    header += "element edge 1\nproperty int vertex1\nproperty int vertex2\nend_header\n"
    rows = [struct.pack(f"{order}B3d", 10, *point) for point in points]
    rows += [struct.pack(f"{order}H{len(it)}IB2f", len(it), *it, 2, 0.5, 0.5) for it in polygons]
    (file := tmp_path / "a.ply").write_bytes(header.encode() + b"".join(rows) + bytes(8) + end)
    mesh = read_mesh(file)
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [0, 3, 4], [5, 4, 3], [5, 3, 2], [5, 2, 1]]
    assert mesh.vertices.tolist() == points.tolist()


def test_vtp_in_pieces_with_strips_keeps_winding_and_labels(tmp_path):
    def array(name, values):
        return f'<DataArray type="Int32" Name="{name}" format="ascii">{values}</DataArray>'

    def piece(height, labels):
        points = " ".join(f"{index // 2} {1 - index % 2} {height}" for index in range(6))
        return f"""<Piece NumberOfPoints="6" NumberOfPolys="1" NumberOfStrips="1">
<Points>{array("Points", points)}</Points><CellData>{array("Label", labels)}</CellData>
<Strips>{array("connectivity", "1 1 2 3 4 5")}{array("offsets", 6)}</Strips>
<Polys>{array("connectivity", "0 1 2")}{array("offsets", 3)}</Polys></Piece>"""

    pieces = piece(0, "0 8") + '<Piece NumberOfPoints="0"/>' + piece(1, "9 8")
    (tmp_path / "a.vtp").write_text(f"<VTKFile><PolyData>{pieces}</PolyData></VTKFile>")
    found = read_meshes(tmp_path)
    assert {name: len(it.faces) for name, it in found.items()} == {
        "a.vtp: gum": 1,
        "a.vtp: label 8": 6,
        "a.vtp: label 9": 1,
    }
    a, b, c = corners(found["a.vtp: label 8"]).swapaxes(0, 1)
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 6 and a[:, 2].tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("compressor", [("LZMA", lzma.compress), ("LZ4", lz4_block)], ids=["LZMA", "LZ4"])
def test_vtp_with_the_other_compressors(compressor, tmp_path):
    file = save_vtp(PARTS, tmp_path / "upper.vtp", "raw", compressor=compressor)
    np.testing.assert_allclose(corners(read_meshes(file)["upper.vtp: label 14"]), corners(PARTS[26]), atol=1e-5)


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


def test_a_scan_past_its_limit_is_refused_unread(tmp_path):
    blank_stl(tmp_path / "upper.stl", 4_000_001)
    (tmp_path / "upper.ply").write_text("ply\nformat ascii 1.0\nelement face 4000001\nend_header\n")
    (tmp_path / "upper.vtp").write_text('<VTKFile><PolyData><Piece NumberOfPolys="4000001">')
    (tmp_path / "upper.obj").write_text("\nf 1" * 4_000_001)
    for file in tmp_path.iterdir():
        with pytest.raises(BadInput, match=f"{file.name} has 4,000,001 triangles, and the most for a scan"):
            read_meshes(file)
    with pytest.raises(BadInput, match="the most for a scan is 4,000,000"):
        Scan(Mesh(BALL.vertices, np.broadcast_to(BALL.faces[0], (4_000_001, 3))), np.zeros(4_000_001, np.int8))
