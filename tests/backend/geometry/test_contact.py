import igl
import numpy as np
import pytest
import trimesh

from cuspid.geometry.contact import contacts, near_pairs, overlap_mm, overlaps_mm
from cuspid.geometry.solid import Solid
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from tests.mean_mouth import as_scanned, crown, random_motion

PAIR = np.array([[0, 1]])


def libigl_distance(solid, points):
    faces = solid.faces.astype(np.int64)
    distance = np.sqrt(igl.point_mesh_squared_distance(points, solid.vertices, faces)[0])
    return np.where(igl.winding_number(solid.vertices, faces, points) > 0.5, -distance, distance)


def jostled(count):
    """Poses (2, count, 4, 4) of two crowns that stand side by side, more or less."""
    rng = np.random.default_rng(1)
    beside = rigid.from_vector(np.array([6.8, 0, 0, 0, 0, 0]) + rng.normal(size=(count, 6)) * np.repeat([0.5, 0.2], 3))
    return random_motion(2) @ np.array([np.tile(np.eye(4), (count, 1, 1)), beside])


@pytest.mark.parametrize("mesh", [crown(36), as_scanned(crown(11))], ids=["closed", "open"])
def test_signed_distance_agrees_with_libigl(mesh):
    solid = Solid(mesh, rigid.from_vector(np.ones(6)))
    points = np.random.default_rng(0).uniform(-6, 6, (1500, 3))
    distance, normal = solid.signed_distance(points)
    assert distance == pytest.approx(libigl_distance(solid, points), abs=1e-9)
    assert solid.signed_distance(points - distance[:, None] * normal)[0] == pytest.approx(0, abs=1e-9)


def test_a_ray_through_edges_and_corners_is_counted_once():
    box = trimesh.creation.box((4, 4, 4)).subdivide()
    points = np.indices((7, 7, 7)).reshape(3, -1).T - np.array([3, 3, 3.25])
    inside = (np.abs(points) < 2).all(1)
    assert ((Solid(Mesh(box.vertices, box.faces)).signed_distance(points)[0] < 0) == inside).all()


@pytest.mark.parametrize("cut", [lambda mesh: mesh, as_scanned], ids=["closed", "open"])
def test_overlap_is_the_deepest_vertex_of_either_tooth(cut):
    solids, poses = [Solid(cut(crown(14))), Solid(cut(crown(15)))], jostled(6)
    expected = np.zeros(6)
    for one, other in ((0, 1), (1, 0)):
        for stage, points in enumerate(rigid.move(rigid.inverse(poses[other]) @ poses[one], solids[one].vertices)):
            expected[stage] = max(expected[stage], -libigl_distance(solids[other], points).min())
    assert expected.max() > 0.3
    assert overlap_mm(*solids, *poses) == pytest.approx(expected, abs=1e-9)
    assert overlaps_mm(solids, poses, PAIR, exact=False)[0] == pytest.approx(expected, abs=0.08)


def test_moving_along_a_contact_normal_relieves_it():
    solids, poses = [Solid(crown(14)), Solid(crown(15))], jostled(1)
    found = contacts(solids, poses, PAIR, -1.0, exact=True)
    deepest = found.depth_mm.argmax()
    poses[0, :, :3, 3] += 0.01 * found.normal[deepest]
    assert overlaps_mm(solids, poses, PAIR, -1.0)[0, 0] == pytest.approx(found.depth_mm[deepest] - 0.01, abs=2e-3)


def test_near_pairs_miss_nothing_and_leave_out_the_distant():
    solids, poses = [Solid(crown(14)), Solid(crown(15))], jostled(40)
    near = [len(near_pairs(solids, poses[:, [stage]], 0.2)) for stage in range(40)]
    assert (near >= (overlaps_mm(solids, poses, PAIR, -0.2)[0] > -0.2)).all()
    poses[1, :, :3, 3] += 30
    assert len(near_pairs(solids, poses)) == 0


def test_a_mesh_far_too_large_is_refused():
    with pytest.raises(BadInput, match="too large for a tooth"):
        Solid(Mesh(crown(11).vertices * 1000, crown(11).faces))


def test_slopes_foretell_how_depths_change():
    ball = trimesh.creation.icosphere(4, 3.0)
    solids = [Solid(Mesh(ball.vertices * (1, 1.2, 0.8), ball.faces))] * 2
    poses = rigid.from_vector(np.array([[0, 0, 0, 0.3, 0.2, 0.5], [5.2, 1, 0.5, -0.4, 0.6, 0.1]]))
    nudges = 1e-4 * np.random.default_rng(0).normal(size=(2, 6))
    before, after = (
        contacts(solids, at[:, None], [[0, 1]], exact=True, patch_mm=np.inf)
        for at in (poses, poses @ rigid.from_vector(nudges))
    )
    foretold = np.einsum("csi,si->c", before.slopes(np.array([poses] * len(before.pair))), nudges)
    assert len(foretold) == 2 and after.depth_mm - before.depth_mm == pytest.approx(foretold, rel=0.02)
