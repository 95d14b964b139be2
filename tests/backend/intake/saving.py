"""Writers of the formats that Cuspid reads, independent of its readers."""

import base64
import json
import re
import zlib

import numpy as np
import trimesh

from cuspid.geometry.parts import joined
from cuspid_shared.notation import label


def as_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def save(mesh, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    as_trimesh(mesh).export(path, **{"file_type": path.suffix[1:].lower()} | options)
    return path


def save_all(meshes, folder, **options):
    for name, mesh in meshes.items():
        save(mesh, folder / name, **options)
    return folder


def save_objects(meshes, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".stl":
        solids = (as_trimesh(mesh).export(file_type="stl_ascii").partition("\n")[2] for mesh in meshes.values())
        path.write_text("".join(f"solid {name}\n{solid}\n" for name, solid in zip(meshes, solids, strict=True)))
    else:
        scene = trimesh.Scene()
        for name, mesh in meshes.items():  # each with an origin of its own, as Blender's objects have
            centre = mesh.vertices.mean(0)
            placed = trimesh.transformations.translation_matrix(centre)
            scene.add_geometry(as_trimesh(mesh).apply_translation(-centre), name, name, transform=placed)
        scene.export(path)
    return path


def save_teeth3ds(parts, path):
    """`parts` by FDI number, with 0 for the gum."""
    save(joined(parts.values()), path)
    labels = [tooth for tooth, mesh in parts.items() for _ in mesh.vertices]
    path.with_suffix(".json").write_text(json.dumps({"jaw": "upper", "labels": labels}))
    return path


def lz4_block(data):
    """Packs only repeats of four bytes, as a run of labels is."""

    def rest(length):
        return b"" if length < 15 else b"\xff" * ((length - 15) // 255) + bytes([(length - 15) % 255])

    packed, at = b"", 0
    for run in re.finditer(rb"(?s)(....)\1+", data[:-12]):
        plain, repeats = data[at : run.end(1)], run.end() - run.end(1) - 4
        packed += (
            bytes([min(len(plain), 15) << 4 | min(repeats, 15)]) + rest(len(plain)) + plain + b"\4\0" + rest(repeats)
        )
        at = run.end()
    return packed + bytes([min(len(data) - at, 15) << 4]) + rest(len(data) - at) + data[at:]


def save_vtp(
    parts, path, form="base64", zipped=True, array="Label", on="Cell", word="UInt32", compressor=("ZLib", zlib.compress)
):
    """`parts` by FDI number, saved with Universal labels. `form` is ascii, binary, or appended base64 or raw."""
    whole, appended = joined(parts.values()), bytearray()
    labels = [
        int(label(tooth, "universal")) if tooth else 0
        for tooth, mesh in parts.items()
        for _ in (mesh.faces if on == "Cell" else mesh.vertices)
    ]

    def element(name, values, kind):
        opening = f'<DataArray type="{kind}" Name="{name}" format='
        if form == "ascii":
            return f'{opening}"ascii">{" ".join(map(str, np.ravel(values).tolist()))}</DataArray>'
        data = np.asarray(values, kind.lower()).tobytes()
        pieces = [np.array([len(data)], word.lower()).tobytes() + data]
        if zipped:
            blocks = [compressor[1](data[at : at + 4096]) for at in range(0, len(data), 4096)]
            header = [len(blocks), 4096, len(data) % 4096, *map(len, blocks)]
            pieces = [np.array(header, word.lower()).tobytes(), b"".join(blocks)]
        encoded = b"".join(pieces if form == "raw" else map(base64.b64encode, pieces))
        if form == "binary":
            return f'{opening}"binary">\n{encoded.decode()}\n</DataArray>'
        appended.extend(encoded)
        return f'{opening}"appended" offset="{len(appended) - len(encoded)}"/>'

    packing = f' compressor="vtk{compressor[0]}DataCompressor"' * zipped
    text = f"""<?xml version="1.0"?>
<VTKFile type="PolyData" byte_order="LittleEndian" header_type="{word}"{packing}><PolyData>
<Piece NumberOfPoints="{len(whole.vertices)}" NumberOfPolys="{len(whole.faces)}">
<{on}Data>{element(array, labels, "Int32")}</{on}Data>
<Points>{element("Points", whole.vertices, "Float32")}</Points>
<Polys>{element("connectivity", whole.faces, "Int64")}
{element("offsets", 3 * np.arange(1, len(whole.faces) + 1), "Int64")}</Polys>
</Piece></PolyData>
""".encode()
    if appended:
        text += f'<AppendedData encoding="{form}">\n_'.encode() + appended + b"\n</AppendedData>"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text + b"</VTKFile>\n")
    return path
