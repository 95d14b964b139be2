import pytest

from cuspid.motion.datasets import StagedCase
from cuspid.motion.model import motion_model
from cuspid.motion.simulator import simulate, staged
from cuspid.motion.training import Lesson


@pytest.fixture(scope="session")
def crowded():
    """A staged case of a dentition that no shipped weights were trained on, whose straight lines collide."""
    course = simulate(7, findings=["crowding", "rotations", "missing-teeth"]).course()
    return StagedCase(course, staged(course))


@pytest.fixture(scope="session")
def lesson(crowded):
    return Lesson.of(crowded, motion_model().shapes, 20)
