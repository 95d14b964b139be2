import igl
import numpy as np
import pytest

from cuspid.crowns import crown_model
from cuspid.crowns.model.spectrum import harmonics
from cuspid.crowns.reconstruct import low_passed, reconstruct
from cuspid.crowns.training.dataset import example_of
from cuspid.geometry.queries import distances_mm
from cuspid.geometry.surface import vertex_normals, weld
from cuspid.intake import read_mesh
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh


def remeshed(mesh, faces):
    return Mesh(*igl.qslim(mesh.vertices, mesh.faces.astype(np.int32), faces)[:2])


def test_the_harmonics_of_a_sphere():
    vertices, faces = igl.upsample(*igl.icosahedron(), 3)
    sphere = harmonics(Mesh(vertices / np.linalg.norm(vertices, axis=1, keepdims=True), faces), 36)
    assert sphere.eigenvalues[:9] == pytest.approx([0] + [2] * 3 + [6] * 5, rel=0.01, abs=1e-6)
    np.testing.assert_allclose(sphere.spectrum(sphere.basis), np.eye(36), atol=1e-8)


def test_the_error_of_filtering_falls_with_k(sample):
    errors = [version.recovery_error_mm2 for version in low_passed(remeshed(sample(46), 1200), (8, 32, 128))]
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    with pytest.raises(BadInput, match="between 4 and"):
        low_passed(sample(46), [5000])


@pytest.mark.parametrize("tooth", [21, 45, 37])
def test_an_open_crown_is_completed_where_it_lies(sample, turned, tooth):
    whole = sample(tooth, seed=2)
    normals = vertex_normals(whole)
    wall = (np.abs(normals[:, 0]) > 0.9) & (normals[:, 2] > -0.3)
    hidden = wall | (normals[:, 2] < -0.6)
    crown, distance_mm = reconstruct(
        Mesh(whole.vertices, whole.faces[~hidden[whole.faces].any(1)]).moved(turned), tooth
    )
    assert distance_mm < 0.03
    assert distances_mm(whole.moved(turned).vertices[wall], crown.mesh.moved(crown.pose)).mean() < 0.08


def test_connectivity_side_and_pose_do_not_change_the_spectrum(sample, turned):
    right, left = sample(14, seed=4), remeshed(sample(24, seed=4), 3000).moved(turned)
    a, b = example_of("a", right, 14), example_of("b", left, 24)
    centre = crown_model(14).generator.weights["centre"]
    assert np.linalg.norm(a.spectrum - b.spectrum) < 0.25 * np.linalg.norm(a.spectrum - centre)
    assert b.miss_mm < 0.02


@pytest.mark.parametrize("tooth", [11, 25, 43, 47])
def test_real_crowns(reference, turned, tooth):
    mesh = weld(read_mesh(reference / f"data/dentitions/b/{tooth}.ply")).moved(turned)
    crown, _ = reconstruct(mesh, tooth)
    assert distances_mm(mesh.vertices, crown.mesh.moved(crown.pose)).mean() < 0.08


def test_what_is_no_tooth_is_refused(sample):
    with pytest.raises(BadInput, match="no tooth is"):
        reconstruct(Mesh(sample(11).vertices * 10, sample(11).faces), 11)
