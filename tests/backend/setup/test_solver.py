import numpy as np
import pytest
from scipy.optimize import minimize

from cuspid.setup.solver import FAR, Goals, joined, least_step


def step_of(*goals):
    """Goals on one unknown, which would rather stay at zero."""
    together = joined(Goals(np.zeros(1), *goal) for goal in goals)
    return least_step(np.ones(1), np.zeros(1), together, np.ones((len(goals), 1)))[0]


def test_a_goal_is_met_exactly_and_no_further():
    assert step_of((2, 5, 100)) == pytest.approx(2, abs=1e-3)
    assert step_of((-1, 1, 100)) == pytest.approx(0, abs=1e-3)


def test_the_weaker_of_two_goals_gives_way_entirely():
    assert step_of((3, FAR, 100), (-FAR, 1, 1000)) == pytest.approx(1, abs=1e-3)


def test_a_goal_with_give_is_a_spring():
    assert step_of((2, FAR, 100, 1.0)) == pytest.approx(1, abs=1e-3)


def test_no_other_step_costs_less():
    random = np.random.default_rng(0)
    slopes, pull, stiffness = random.normal(size=(30, 6)), random.normal(size=6), random.uniform(0.5, 2, 6)
    goals = joined([Goals(random.normal(size=30), -0.5, 0.5, random.uniform(1, 50, 30))])

    def cost(step):
        return stiffness @ step**2 / 2 - pull @ step + goals.force @ (abs(goals.value + slopes @ step) - 0.5).clip(0)

    step = least_step(stiffness, pull, goals, slopes)
    assert cost(step) < minimize(cost, step, method="Nelder-Mead").fun + 0.01
