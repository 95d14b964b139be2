import json
from dataclasses import replace

import numpy as np
import pytest

from cuspid.crowns.shaping import Shape, blend, like, mesh_of, shape_of, variation
from cuspid.evaluation.crowns.self_intersection import intersects_itself
from cuspid.geometry.queries import distances_mm
from cuspid_shared.errors import BadInput

SHAPE = shape_of(26, np.linspace(-1, 1, 16), np.array([1.1, 1.0, 0.9]))


def test_a_stored_shape_gives_the_same_mesh():
    assert mesh_of(Shape.from_record(json.loads(json.dumps(SHAPE.to_record())))).hash == mesh_of(SHAPE).hash


def test_a_variation_differs_but_keeps_its_size():
    varied = mesh_of(variation(SHAPE, seed=1)).vertices
    assert np.ptp(varied, axis=0) == pytest.approx(SHAPE.size_mm)
    assert np.abs(varied - mesh_of(SHAPE).vertices).mean() > 0.05


def test_sliders_run_from_strong_to_weak_and_end_in_sound_crowns():
    mean = shape_of(26, np.zeros(16))
    ends = [mesh_of(shape_of(26, 3 * np.eye(16)[slider])) for slider in (0, 15)]
    strong, weak = (np.abs(end.vertices - mesh_of(mean).vertices).mean() for end in ends)
    assert strong > 3 * weak > 0
    assert not any(intersects_itself(end.vertices, end.faces) for end in ends)


def test_a_blend_runs_from_one_crown_to_the_other():
    other = shape_of(16, np.ones(16))
    assert mesh_of(blend(SHAPE, other, 0)).hash == mesh_of(SHAPE).hash
    np.testing.assert_allclose(
        mesh_of(blend(SHAPE, other, 1)).vertices, mesh_of(other).vertices * (-1, 1, 1), atol=1e-4
    )


def test_a_blend_toward_another_kind_of_tooth():
    second = shape_of(27, np.zeros(16))
    start, end = (
        distances_mm(mesh_of(second).vertices, mesh_of(blend(SHAPE, second, share))).mean() for share in (0, 1)
    )
    assert end < start


@pytest.mark.parametrize("source", [16, None])
def test_like_a_tooth_of_the_other_side(turned, source):
    made = like(mesh_of(replace(SHAPE, tooth=16)).moved(turned), 26, source=source)
    assert distances_mm(mesh_of(SHAPE).vertices, mesh_of(made)).mean() < 0.05


@pytest.mark.parametrize(
    "change", [{"code": [0]}, {"code": [np.nan] * 16}, {"size_mm": [0, 1, 1]}, {"format": 2}, {"generator": "another"}]
)
def test_unusable_shapes_are_refused(change):
    with pytest.raises(BadInput):
        mesh_of(Shape.from_record(SHAPE.to_record() | change))
