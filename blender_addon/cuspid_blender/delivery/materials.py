"""Enamel, gum and composite. Their colours come from the vertices, so all render engines agree."""

import bpy
import numpy as np

from cuspid_shared.delivery.animation import AnimatedMesh

COLOUR = "Colour"
_ENAMEL = "Enamel", {"Roughness": 0.28, "Coat Weight": 0.35, "Coat Roughness": 0.08, "IOR": 1.6}
_FINISHES = {
    "tooth": _ENAMEL,
    "pontic": _ENAMEL,
    "gum": ("Gingiva", {"Roughness": 0.38, "Coat Weight": 0.15, "Coat Roughness": 0.15, "IOR": 1.4}),
    "attachment": ("Composite", {"Roughness": 0.45}),
}


def paint(obj: bpy.types.Object, part: AnimatedMesh) -> None:
    """`obj` has the part's vertices."""
    colours = obj.data.color_attributes.new(COLOUR, "FLOAT_COLOR", "POINT")
    colours.data.foreach_set("color", np.pad(part["colours"], ((0, 0), (0, 1)), constant_values=1).ravel())
    obj.data.color_attributes.active_color = colours
    obj.data.color_attributes.default_color_name = COLOUR
    obj.data.materials.clear()
    obj.data.materials.append(_material(part))


def _material(part: AnimatedMesh) -> bpy.types.Material:
    name, finish = _FINISHES[part["role"]]
    if material := bpy.data.materials.get(f"Cuspid {name}"):
        return material
    material = bpy.data.materials.new(f"Cuspid {name}")
    material.diffuse_color = (*np.median(part["colours"], axis=0), 1)
    material.roughness, material.use_backface_culling = finish["Roughness"], True
    if not material.node_tree:
        material.use_nodes = True
    nodes = material.node_tree.nodes
    surface = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    colour = nodes.new("ShaderNodeVertexColor")
    colour.layer_name, colour.location = COLOUR, (-250, 300)
    material.node_tree.links.new(colour.outputs["Color"], surface.inputs["Base Color"])
    for socket, value in finish.items():
        surface.inputs[socket].default_value = value
    return material
