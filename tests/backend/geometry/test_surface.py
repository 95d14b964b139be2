import numpy as np
import pytest
import trimesh

from cuspid.geometry.surface import close, holes, open_surface, rim, weld
from cuspid_shared.mesh import Mesh
from tests.mean_mouth import as_scanned, crown


def volume(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).volume


def test_welding_keeps_the_triangles_and_the_hash():
    mesh = crown(16)
    loose = Mesh(mesh.vertices[mesh.faces].reshape(-1, 3), np.arange(mesh.faces.size).reshape(-1, 3))
    welded = weld(loose)
    assert len(welded.vertices) == len(mesh.vertices)
    assert welded.hash == loose.hash == mesh.hash


@pytest.mark.parametrize("flipped_share", [0, 0.02, 0.5, 1])
def test_any_winding_closes_to_the_same_solid(flipped_share):
    mesh = as_scanned(crown(14))
    flipped = np.random.default_rng(0).random(len(mesh.faces)) < flipped_share
    closed = close(Mesh(mesh.vertices, np.where(flipped[:, None], mesh.faces[:, ::-1], mesh.faces)))
    assert len(rim(closed.faces)[0]) == 0
    assert volume(closed) == pytest.approx(volume(close(mesh)))
    assert 0.7 < volume(closed) / volume(crown(14)) < 1


def test_each_hole_gets_its_own_fan():
    ball = trimesh.creation.icosphere(3)
    tube = Mesh(ball.vertices, ball.faces[np.abs(ball.triangles_center[:, 2]) < 0.7])
    assert holes(open_surface(tube)[1]).max() == 1
    assert sorted(close(tube).vertices[-2:, 2]) == pytest.approx([-0.7, 0.7], abs=0.03)


def test_a_fin_and_flat_triangles_still_close():
    mesh = crown(11)
    a, b, _ = mesh.faces[0]
    odd = Mesh(np.vstack([mesh.vertices, [9, 9, 9]]), np.vstack([mesh.faces, [a, b, len(mesh.vertices)], [a, a, b]]))
    assert len(rim(close(odd).faces)[0]) == 0
    assert volume(close(odd)) == pytest.approx(volume(mesh))
