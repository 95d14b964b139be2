"""What every proposer promises, and what the patterns mean."""

from dataclasses import replace

import numpy as np
import pytest

from cuspid.motion.training.datasets import worst_overlap_mm
from cuspid.planning.proposers import proposals, proposer_for
from cuspid.simulation.cases import simulate
from cuspid.staging.clearance import Clearance
from cuspid.staging.limits import limit_use, steps_of
from cuspid.staging.problem import StagingProblem
from cuspid.staging.timing import timing, totals
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared import rigid
from cuspid_shared.movements import moved_frame
from cuspid_shared.settings import METHODS, PATTERNS


@pytest.fixture(scope="module")
def problem():
    return simulate(7, malocclusions=["crowding", "rotations", "missing-teeth"]).problem()


def having(problem, **settings):
    return replace(problem, settings=replace(problem.settings, **settings))


def propose(problem, count=1, **settings):
    problem = having(problem, **{"method": "diffusion"} | settings)
    return proposals(problem, proposer_for(problem.settings, DEFAULT_WORKSPACE), count)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_proposals_lead_from_the_start_to_the_target(problem, method, pattern):
    [motion] = propose(problem, method=method, pattern=pattern)
    assert rigid.is_rigid(motion.frames)
    np.testing.assert_allclose(motion.frames[:, 0], problem.start, atol=1e-5)
    for arch, own in problem.arches.items():
        assert np.abs(motion.frames[own, motion.stages[arch] :] - problem.end[own, None]).max() < 1e-5
    least = problem.stage_counts(problem.need)
    assert (motion.stages == least) == (pattern == "simultaneous" or method == "interpolate")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("stages", [1, 7, 200])
def test_a_proposer_keeps_the_stage_count_of_its_timing(problem, method, stages):
    problem = having(problem, method=method, pattern="sequential")
    timed = timing(problem).within(dict.fromkeys(problem.arches, stages))
    (motion,) = proposer_for(problem.settings, DEFAULT_WORKSPACE).propose([timed], 0)
    assert motion.frames.shape[1] == stages + 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_delay_is_part_of_the_timing_that_is_proposed_from(problem, method, pattern):
    index = int(problem.need.argmax())
    (motion,) = propose(problem, method=method, pattern=pattern, delay={problem.numbers[index]: 9})
    assert np.abs(motion.frames[index, :10] - problem.start[index]).max() < 1e-5
    assert np.abs(motion.frames[index, -1] - problem.end[index]).max() < 1e-5
    assert limit_use(steps_of(motion.frames), problem.limits)[index].max() < 1.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_lone_tooth_that_is_in_place_stays_there(problem, method, pattern):
    lone = StagingProblem(problem.teeth[:1], problem.start[:1], problem.settings)
    np.testing.assert_allclose(
        propose(lone, method=method, pattern=pattern, stages=5)[0].frames[0], [problem.start[0]] * 6, atol=1e-9
    )


def test_diffusion_halves_the_overlap_of_straight_lines(problem):
    problem = having(problem, pattern="anterior-first")
    sampled, straight = (
        worst_overlap_mm(Clearance(problem), propose(problem, method=it)[0]) for it in ("diffusion", "optimize")
    )
    assert straight > 0.15 and sampled < straight / 2


def test_teeth_that_are_in_place_and_out_of_the_way_stay_still(problem):
    moving = np.isin(problem.numbers, (11, 21))
    frames = propose(replace(problem, end=np.where(moving[:, None, None], problem.end, problem.start)))[0].frames
    far = [index for index, tooth in enumerate(problem.numbers) if tooth > 30 or tooth % 10 > 4]
    assert np.abs(frames[far] - problem.start[far, None]).max() < 1e-9


def test_a_seed_gives_one_motion_and_alternatives_differ(problem):
    first, again, other = (propose(problem, seed=seed)[0].frames for seed in (3, 3, 4))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    several = [motion.frames for motion in propose(problem, count=3, seed=3)]
    np.testing.assert_allclose(several[0], first, atol=1e-3)
    assert min(np.abs(several[a] - several[b]).max() for a, b in ((0, 1), (0, 2), (1, 2))) > 0.1


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_keep_the_limits_by_themselves(problem, pattern):
    timed = timing(having(problem, pattern=pattern))
    squeezed = timed.within(problem.stage_counts(problem.need))
    for each in (timed, squeezed, timed.varied(np.random.default_rng(0))):
        assert limit_use(steps_of(each.motion().frames), problem.limits).max() < 1.05


def test_sequential_moves_molars_back_one_after_another(problem):
    back = np.array([moved_frame(tooth.fdi, tooth.frame, np.array([-2.0, 0, 0, 0, 0, 0])) for tooth in problem.teeth])
    problem = replace(problem, end=back)
    timed = timing(having(problem, pattern="sequential"))
    second, first, incisor = (problem.numbers.index(tooth) for tooth in (17, 16, 11))
    assert timed.first[second, 0] == 0 and timed.shares()[int(timed.first[first, 0]), second, 0] >= 0.5
    assert timed.first[incisor, 0] > timed.first[first, 0]


def test_anterior_first_holds_the_back_teeth(problem):
    shares = timing(having(problem, pattern="anterior-first")).shares()
    front = np.array([tooth % 10 <= 3 for tooth in problem.numbers])
    assert (shares[2, front] > 0).all() and not shares[2, ~front].any()


def test_space_first_opens_before_it_turns(problem):
    moves = timing(having(problem, pattern="space-first")).shares()[2] * totals(problem)
    assert not moves[:, 4:].any() and moves[:, 0].max() <= 0 and moves[:, 0].min() < 0 and moves[:, 1].min() >= 0
