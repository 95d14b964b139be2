import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cuspid_shared import rigid

AXES = Rotation.random(50, random_state=0).apply([1, 0, 0])


@pytest.mark.parametrize("angle", [0, 1e-9, 0.02, 2, np.pi - 1e-7])
def test_rotation_vectors_agree_with_scipy(angle):
    matrices = Rotation.from_rotvec(AXES * angle).as_matrix()
    assert rigid.rotation_of(AXES * angle) == pytest.approx(matrices, abs=1e-12)
    assert rigid.turn_of(matrices) == pytest.approx(AXES * angle, abs=1e-9)


def test_fitting_recovers_a_motion_and_never_mirrors():
    motion = rigid.from_vector(np.array([5, -3, 80, 1, 2, -0.5]))
    assert rigid.fit(AXES, rigid.move(motion, AXES)) == pytest.approx(motion)
    assert rigid.is_rigid(rigid.fit(AXES, -AXES))


def test_interpolation_runs_straight_and_turns_evenly():
    start, end = rigid.from_vector(np.array([[1, 2, 3, 0.3, 0, 1], [4, 2, 0, -1, 0.5, 0]]))
    line = rigid.interpolate(start, end, np.linspace(0, 1, 5))
    assert line[-1] == pytest.approx(end)
    assert line[:, :3, 3] == pytest.approx(np.linspace(start[:3, 3], end[:3, 3], 5))
    assert np.ptp(rigid.between(line[:-1], line[1:])[:, 3:], axis=0) == pytest.approx(0)
