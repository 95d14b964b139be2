import numpy as np
import pytest
import torch

from cuspid.crowns import dentition
from cuspid.learning.blocks import chamfer_loss
from cuspid.simulation.damage import DAMAGES, cut_open
from cuspid.simulation.encoder_data import generated_clouds
from cuspid.teeth.encoders.inference import encode_frames, encode_shapes, shipped_encoders
from cuspid.teeth.encoders.inputs import POINTS, farthest_points
from cuspid.teeth.encoders.networks import quaternion_loss
from cuspid.teeth.encoders.training import FrameObjective, ShapeObjective
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

FRAMES, SHAPES = shipped_encoders(torch.device("cpu"))
PLACE = rigid.from_vector(np.array([30, -20, 50, 1.0, -2.0, 0.5]))


@pytest.fixture(scope="module")
def crowns():
    return dentition(7, coarse=True)


def degrees_off(frames):
    return np.degrees(np.linalg.norm(rigid.between(PLACE, frames)[:, 3:], axis=1))


def test_points_depend_on_neither_vertex_order_nor_placement(crowns):
    crown = crowns[16]
    order = np.random.default_rng(0).permutation(len(crown.vertices))
    cloud = farthest_points(crown)
    other = farthest_points(Mesh(crown.vertices[order], np.argsort(order)[crown.faces]).moved(PLACE))
    np.testing.assert_allclose(other[:, :3], rigid.move(PLACE, cloud[:, :3]), atol=1e-6)
    np.testing.assert_allclose(other[:, 3:], cloud[:, 3:] @ PLACE[:3, :3].T, atol=1e-6)


def test_a_mesh_of_four_triangles_still_gives_distinct_points():
    tetrahedron = Mesh(
        np.vstack([np.zeros(3), np.diag([5.0, 6, 7])]), np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    )
    assert len(np.unique(farthest_points(tetrahedron)[:, :3], axis=0)) == POINTS


@pytest.mark.parametrize("damage", [None, *DAMAGES])
def test_frames_are_found_from_a_poor_guess(crowns, damage):
    random = np.random.default_rng(1)
    meshes = [DAMAGES[damage][0](crown, random) if damage else crown for crown in crowns.values()]
    clouds = np.array([farthest_points(mesh.moved(PLACE)) for mesh in meshes])
    guesses = PLACE[:3, :3] @ rigid.rotation_of(random.normal(0, np.radians(15), (len(meshes), 3)))
    frames = encode_frames(list(crowns), clouds, FRAMES, guesses)
    assert rigid.is_rigid(frames)
    assert np.median(degrees_off(frames)) < 4
    assert np.median(np.linalg.norm(frames[:, :3, 3] - PLACE[:3, 3], axis=1)) < 0.6


def test_frames_are_found_without_a_guess(crowns):
    teeth = [11, 23, 26, 36, 43]
    clouds = np.array([farthest_points(crowns[tooth].moved(PLACE)) for tooth in teeth])
    assert degrees_off(encode_frames(teeth, clouds, FRAMES)).max() < 10


def test_codes_tell_of_the_tooth_and_not_of_the_scan(crowns):
    teeth, random = [11, 13, 14, 16, 41], np.random.default_rng(2)
    whole, cut = (
        encode_shapes(teeth, np.array([farthest_points(change(crowns[tooth])) for tooth in teeth]), SHAPES)
        for change in (lambda crown: crown, lambda crown: cut_open(crown, random))
    )
    assert whole.shape == (5, 16)
    assert np.linalg.norm(cut[:, None] - whole, axis=-1).argmin(1).tolist() == [0, 1, 2, 3, 4]


def test_the_encoders_losses():
    truth = torch.tensor([[0.6, 0.8, 0, 0]])
    assert quaternion_loss(-truth[:, None], truth).item() == pytest.approx(0, abs=1e-6)
    assert quaternion_loss(torch.tensor([[[1.0, 0, 0, 0]]]), truth).item() == pytest.approx(0.4)
    points = torch.tensor([[0.0, 0, 0], [10, 0, 0]])
    assert chamfer_loss(points, points.flip(0) + torch.tensor([0, 2, 0])).item() == pytest.approx(8)


@pytest.mark.parametrize("kind", [FrameObjective, ShapeObjective])
def test_the_encoders_learn(kind):
    torch.manual_seed(0)
    objective = kind(generated_clouds(1, seed=0), batch=8)
    optimizer, history = torch.optim.Adam(objective.parameters(), 2e-3), []
    for _ in range(20):
        optimizer.zero_grad()
        (loss := objective(np.random.default_rng(0), 0)["loss"]).backward()
        optimizer.step()
        history.append(loss.item())
    assert history[-1] < 0.7 * history[0]
