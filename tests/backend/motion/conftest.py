import pytest

from cuspid.motion.model.motion_model import motion_model
from cuspid.motion.training.datasets import StagedCase
from cuspid.motion.training.lessons import Lesson
from cuspid.simulation.cases import simulate, staged


@pytest.fixture(scope="session")
def crowded():
    """A staged case of a dentition that no shipped weights were trained on, whose straight lines collide."""
    problem = simulate(7, malocclusions=["crowding", "rotations", "missing-teeth"]).problem()
    return StagedCase(problem, staged(problem))


@pytest.fixture(scope="session")
def lesson(crowded):
    return Lesson.of(crowded, motion_model().shapes, 20)
