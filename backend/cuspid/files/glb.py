"""Binary glTF, through trimesh: every node with a mesh, where the scene places it."""

import io
import json
import struct
from pathlib import Path

import numpy as np

from cuspid.geometry.parts import joined, part
from cuspid_shared.mesh import Mesh

from .polygons import named

HEADER = struct.Struct("<4sIII4s")  # magic, version, file length, then the length and type of the JSON chunk


def count_triangles(path: Path) -> int:
    with path.open("rb") as file:
        try:
            magic, _, length, json_length, _ = HEADER.unpack(file.read(HEADER.size))
            if magic != b"glTF" or not json_length < length <= path.stat().st_size:
                raise ValueError("it is cut short or is not GLB")
            tree = json.loads(file.read(json_length))
            if required := [name for name in tree.get("extensionsRequired", ()) if "mesh" in name]:
                raise ValueError(f"it needs {required[0]}; export it without compression")
            drawn = (tree["meshes"][node["mesh"]]["primitives"] for node in tree["nodes"] if "mesh" in node)
            indices = (each.get("indices", each["attributes"]["POSITION"]) for mesh in drawn for each in mesh)
            return sum(int(tree["accessors"][index]["count"]) for index in indices) // 3
        except (struct.error, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"it is damaged or holds no meshes: {error}") from error


def read(path: Path) -> dict[str, Mesh]:
    import trimesh

    objects: dict[str, list[Mesh]] = {}
    try:
        # From memory, so that the file cannot make trimesh open others.
        scene = trimesh.load(io.BytesIO(path.read_bytes()), "glb", process=False, skip_materials=True)
        assert isinstance(scene, trimesh.Scene)
        for node in scene.graph.nodes_geometry:
            matrix, key = scene.graph[node]
            mesh = scene.geometry[key]
            if isinstance(mesh, trimesh.Trimesh):
                # trimesh gives each material of an object a node of its own, under the object's.
                name = scene.graph.transforms.parents[node] if mesh.metadata.get("from_gltf_primitive") else node
                placed = part(np.array(mesh.vertices), np.array(mesh.faces)).moved(matrix)
                objects.setdefault(str(name), []).append(placed)
    except Exception as error:  # trimesh raises whatever the damage leads to
        raise ValueError("it is damaged, or its meshes lie in another file") from error
    return named((name, joined(pieces)) for name, pieces in objects.items())
