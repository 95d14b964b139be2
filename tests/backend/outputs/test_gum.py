from dataclasses import replace

import igl
import numpy as np
import pytest
import trimesh

from cuspid.geometry.queries import first_hits
from cuspid.geometry.surface import vertex_normals
from cuspid.outputs.gum import grow_gum
from cuspid.outputs.jaws import BENCH_IN_JAW, Jaw, PlacedCrown
from cuspid.teeth.margin import margin_of
from cuspid.teeth.root import root_of
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.movements import amounts_of, moved_frame
from tests.mean_mouth import ALL, crown, place

STAGES = 6
LOWER = fdi.along_arch(ALL, "lower")
CROWDED = {
    42: {"buccal_mm": -4.0, "rotation_deg": 45},
    43: {"buccal_mm": 3.0, "extrusion_mm": -2.5},
    33: {"mesial_mm": 3.0, "tip_deg": 15},
}


def lower_jaw(teeth=LOWER, displaced=CROWDED, extracted=None):
    crowns = []
    for tooth in teeth:
        start = moved_frame(tooth, place(tooth), amounts_of(displaced.get(tooth, {})))
        path = rigid.interpolate(start, place(tooth), np.linspace(0, 1, STAGES + 1))
        crowns.append(
            PlacedCrown(
                tooth,
                crown(tooth),
                margin_of(tooth, crown(tooth)),
                path,
                (np.arange(STAGES + 1) < 2) | (tooth != extracted),
            )
        )
    return Jaw("lower", crowns, BENCH_IN_JAW["lower"], None)


def surface(gum, stage):
    return Mesh(gum.vertices[stage], gum.faces).moved(gum.bench)


def inside(mesh, points):
    return igl.fast_winding_number(mesh.vertices, mesh.faces.astype(np.int64), points) > 0.5


@pytest.fixture(scope="module")
def jaw():
    return lower_jaw(extracted=35)


@pytest.fixture(scope="module")
def gum(jaw):
    return grow_gum(jaw)


def test_it_holds_every_neck_and_leaves_the_enamel_free_at_every_stage(jaw, gum):
    for stage in range(STAGES + 1):
        standing = [placed for placed in jaw.crowns if placed.present[stage]]
        bases, enamel = [], []
        for placed in standing:
            vertices = placed.mesh.vertices
            base = (vertex_normals(placed.mesh)[:, 2] < -0.9) & (vertices[:, 2] < -1.5)
            bases.append(rigid.move(placed.matrices[stage], vertices[base]))
            enamel.append(rigid.move(placed.matrices[stage], vertices[vertices[:, 2] > 1.5]))
        assert inside(surface(gum, stage), np.vstack(bases)).mean() > 0.98
        assert not inside(surface(gum, stage), np.vstack(enamel)).any()


def test_it_is_one_closed_surface_that_never_folds(gum):
    assert trimesh.Trimesh(gum.vertices[0], gum.faces, process=False).is_volume
    for vertices in (gum.vertices[0], gum.vertices[:2].mean(axis=0), gum.vertices[3]):
        # Were it folded anywhere, a side of some triangle would face the wrong space.
        mesh = trimesh.Trimesh(vertices, gum.faces, process=False)
        centres, normals = mesh.triangles_center[::3], 0.005 * mesh.face_normals[::3]
        assert inside(Mesh(vertices, gum.faces), centres - normals).all()
        assert not inside(Mesh(vertices, gum.faces), centres + normals).any()
    assert np.linalg.norm(np.diff(gum.vertices, axis=0), axis=-1).mean(axis=1).max() < 0.3


def test_the_margin_is_scalloped():
    for tooth, least_mm in ((11, 2.5), (41, 2.0), (36, 1.0)):
        neck = margin_of(tooth, crown(tooth))
        mesial, buccal, distal, _ = neck.height[:: len(neck.height) // 4]
        assert min(mesial, distal) - buccal > least_mm


def test_it_heals_over_an_extraction(gum):
    over, down = rigid.move(place(35), np.array([[0, 0, 5.0], [0, 2, 5.0]])), np.tile(-place(35)[:3, 2], (2, 1))
    before, after = (first_hits(surface(gum, stage), over, down) for stage in (0, STAGES))
    assert np.isfinite(after).all() and after.max() < 10 and after[1] > before[1]


def test_a_root_does_not_move_the_margin():
    rooted = crown(21).vertices.copy()
    base = vertex_normals(crown(21))[:, 2] < -0.75
    rooted[base & (rooted[:, 2] < -1), 2] -= 12
    with_root, without = margin_of(21, Mesh(rooted, crown(21).faces), root_of(21, rooted)), margin_of(21, crown(21))
    assert with_root.root_mm > 10 and np.abs(with_root.height - without.height).max() < 1.5


@pytest.mark.parametrize("teeth", [[41], [36, 37], [47, 37]])
def test_a_few_teeth_are_enough(teeth):
    few = grow_gum(lower_jaw(teeth))
    assert inside(surface(few, -1), np.array([(place(tooth) @ (0, 0, -4, 1))[:3] for tooth in teeth])).all()


def test_a_scanned_gum_keeps_its_shape_and_follows_the_teeth():
    jaw = lower_jaw([43, 42, 41, 31, 32, 33], {31: {"buccal_mm": -1.5}})
    plain = surface(grow_gum(jaw), 0)
    swelling = place(31) @ (0, 1.5, -4.5, 1)
    distances = np.linalg.norm(plain.vertices - swelling[:3], axis=1, keepdims=True)
    swollen = plain.vertices + 1.5 * np.exp(-((distances / 3) ** 2)) * vertex_normals(plain)
    # An open scan, which ends well above the base.
    scan = Mesh(swollen, plain.faces[(swollen[plain.faces][..., 1] > swelling[1] - 4).all(axis=1)])
    gum = grow_gum(replace(jaw, scanned_gum=scan))

    def apart_mm(points, mesh):
        return np.sqrt(igl.point_mesh_squared_distance(points, mesh.vertices, mesh.faces.astype(np.int64))[0])

    near = distances[:, 0] < 2
    assert apart_mm(swollen[near], plain).max() > 1 and np.median(apart_mm(swollen[near], surface(gum, 0))) < 0.1
    assert 1 < apart_mm(surface(gum, -1).vertices[near], surface(grow_gum(jaw), -1)).max() < 2
