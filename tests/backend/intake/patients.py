"""Simulated patients: shape-model crowns, crooked, on the mean arch."""

import numpy as np
from manifold3d import Manifold
from manifold3d import Mesh as SolidMesh

from cuspid.anatomy.mean_crowns import mean_crown, template_of
from cuspid.geometry.parts import part
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from tests.mean_mouth import ALL, place, random_motion

UPPER, LOWER = ALL[:14], ALL[14:]
CROOKEDNESS = np.array([0.35, 1.0, 0.6, 0.12, 0.1, 0.22])  # millimetres and radians, in the tooth's frame


def crown(tooth, seed, form="closed"):
    """A crown in its frame: 'closed', 'open' as cut from a scan, or 'rooted'. A seed is one shape in every form."""
    template, mean = template_of(tooth)[0], mean_crown(tooth)
    random = np.random.default_rng([seed, tooth])
    points = mean.points + mean.normals * (template.modes @ random.normal(size=template.modes.shape[1]))[:, None]
    points, faces = points * random.normal(1, 0.04), template.faces
    if form == "open":
        unseen = template.base | ((abs(template.normals[:, 0]) > 0.85) & (template.points[:, 2] < 2))
        faces = faces[~unseen[faces].any(1)]
    if form == "rooted":
        across = points[template.base, :2] - points[template.base, :2].mean(0)
        reach = np.linalg.norm(across / abs(across).max(0), axis=1).clip(max=1)
        points[template.base, 2] -= 13 * (1 - reach)
    return part(points, faces[:, ::-1] if fdi.is_left(tooth) else faces)


def poses(seed, teeth=ALL, drop_mm=6.5, crookedness=1.0):
    lying, random = random_motion(seed), np.random.default_rng(seed)
    strays = random.normal(size=(len(teeth), 6)) * CROOKEDNESS * crookedness
    return {t: lying @ place(t, drop_mm) @ rigid.from_vector(stray) for t, stray in zip(teeth, strays, strict=True)}


def patient(seed, teeth=ALL, form="closed", **arrangement):
    return {tooth: crown(tooth, seed, form).moved(pose) for tooth, pose in poses(seed, teeth, **arrangement).items()}


def gum(seed, arch):
    """A strip that runs along the necks of a jaw's teeth."""
    frames = np.array([random_motion(seed) @ place(tooth, 6.5) for tooth in fdi.along_arch(ALL, arch)])
    vertices = rigid.move(frames, np.array([[0, -6.0, -5], [0, 6, -5]])).reshape(-1, 3)
    return part(vertices, np.arange(len(vertices) - 2)[:, None] + np.arange(3))


def named(teeth, name="{}.stl".format):
    return {name(tooth): mesh for tooth, mesh in teeth.items()}


def anonymous(teeth, seed=0):
    """The meshes under names that say nothing, and the right number for each name."""
    order = np.random.default_rng(seed).permutation(list(teeth)).tolist()
    numbers = {f"scan {4000 + index}.stl": tooth for index, tooth in enumerate(order)}
    return {name: teeth[tooth] for name, tooth in numbers.items()}, numbers


def corners(mesh):
    return mesh.vertices[mesh.faces]


def apart_mm(motion, other, mesh):
    return np.linalg.norm(rigid.move(motion, mesh.vertices) - rigid.move(other, mesh.vertices), axis=1).max()


def core(mesh, wall_mm, roof_mm):
    """What is left of a crown in its frame without its enamel, roughly."""
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    factors = (*(1 - 2 * wall_mm / (high - low)[:2]), 1)
    return Mesh((low + high) / 2 + (mesh.vertices - (low + high) / 2) * factors - (0, 0, roof_mm), mesh.faces)


def enamel_cap(mesh, wall_mm, roof_mm):
    """A closed crown in its frame, hollowed from below."""
    return _mesh_of(_solid(mesh) - _solid(core(mesh, wall_mm, roof_mm)))


def with_roots(mesh, count, splay):
    """A closed molar crown in its frame, on a trunk that forks."""
    base = mesh.vertices[:, 2].min() + 1.5
    tooth = _solid(mesh) + Manifold.cylinder(4, 4.4, 4.2, 32).translate((0, 0, base - 4))
    for bearing in np.arange(count) * 360 / count:
        root = Manifold.cylinder(11, 0.8, 2.1, 24).translate((0, 0, -11)).scale((1, 4 - count, 1))
        tooth += root.rotate((0, -splay, 0)).translate((2.4, 0, base - 3)).rotate((0, 0, bearing))
    return _mesh_of(tooth)


def _solid(mesh):
    return Manifold(SolidMesh(mesh.vertices.astype("f4"), mesh.faces.astype("u4")))


def _mesh_of(solid):
    mesh = solid.to_mesh()
    return Mesh(np.array(mesh.vert_properties[:, :3], float), np.array(mesh.tri_verts, np.int32))


def worn(mesh, wear_mm, tooth):
    """A crown in its frame, ground flat and narrowed."""
    vertices = mesh.vertices * ((0.8, 1, 1) if fdi.is_front(tooth) else (1, 0.9, 1))
    vertices[:, 2] -= 0.9 * (vertices[:, 2] - vertices[:, 2].max() + wear_mm).clip(min=0)
    return Mesh(vertices, mesh.faces)


def plan_for(case):
    still = np.eye(4)[None]
    hashes = {tooth: mesh.hash for tooth, mesh in case.teeth.items()}
    frames, poses = dict.fromkeys(hashes, still[0]), dict.fromkeys(hashes, still)
    return Plan(hashes, frames, poses, still, True, mm_per_input_unit=case.mm_per_input_unit)
