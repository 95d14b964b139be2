"""What every proposer promises, and what the patterns mean."""

from dataclasses import replace

import numpy as np
import pytest

from cuspid.course import Course
from cuspid.limits import limit_use, steps_of
from cuspid.motion.datasets import worst_overlap_mm
from cuspid.motion.simulator import simulate
from cuspid.planning.clearance import Clearance
from cuspid.proposal import proposer
from cuspid.proposal.patterns import timing, totals
from cuspid_shared import rigid
from cuspid_shared.movements import moved_frame
from cuspid_shared.settings import METHODS, PATTERNS


@pytest.fixture(scope="module")
def course():
    return simulate(7, findings=["crowding", "rotations", "missing-teeth"]).course()


def having(course, **settings):
    return replace(course, settings=replace(course.settings, **settings))


def propose(course, count=1, **settings):
    course = having(course, **{"method": "diffusion"} | settings)
    return proposer(course.settings.method)(course, count)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_proposals_lead_from_the_start_to_the_target(course, method, pattern):
    [motion] = propose(course, method=method, pattern=pattern)
    assert rigid.is_rigid(motion.frames)
    np.testing.assert_allclose(motion.frames[:, 0], course.start, atol=1e-5)
    for arch, own in course.arches.items():
        assert np.abs(motion.frames[own, motion.stages[arch] :] - course.end[own, None]).max() < 1e-5
    least = course.whole_stages(course.need)
    assert (motion.stages == least) == (pattern == "simultaneous" or method == "interpolate")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("stages", [1, 7, 200])
def test_a_given_stage_count_is_kept(course, method, stages):
    assert propose(course, method=method, stages=stages, pattern="sequential")[0].frames.shape[1] == stages + 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_lone_tooth_that_is_in_place_stays_there(course, method, pattern):
    lone = Course(course.teeth[:1], course.start[:1], course.settings)
    np.testing.assert_allclose(
        propose(lone, method=method, pattern=pattern, stages=5)[0].frames[0], [course.start[0]] * 6, atol=1e-9
    )


def test_diffusion_halves_the_overlap_of_straight_lines(course):
    course = having(course, pattern="anterior-first")
    sampled, straight = (
        worst_overlap_mm(Clearance(course), propose(course, method=it)[0]) for it in ("diffusion", "optimize")
    )
    assert straight > 0.15 and sampled < straight / 2


def test_teeth_that_are_in_place_and_out_of_the_way_stay_still(course):
    moving = np.isin(course.numbers, (11, 21))
    frames = propose(replace(course, end=np.where(moving[:, None, None], course.end, course.start)))[0].frames
    far = [index for index, tooth in enumerate(course.numbers) if tooth > 30 or tooth % 10 > 4]
    assert np.abs(frames[far] - course.start[far, None]).max() < 1e-9


def test_a_seed_gives_one_motion_and_alternatives_differ(course):
    first, again, other = (propose(course, seed=seed)[0].frames for seed in (3, 3, 4))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    several = [motion.frames for motion in propose(course, count=3, seed=3)]
    np.testing.assert_allclose(several[0], first, atol=1e-3)
    assert min(np.abs(several[a] - several[b]).max() for a, b in ((0, 1), (0, 2), (1, 2))) > 0.1


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_keep_the_limits_by_themselves(course, pattern):
    timed = timing(having(course, pattern=pattern))
    squeezed = timed.within(course.whole_stages(course.need))
    for each in (timed, squeezed, timed.varied(np.random.default_rng(0))):
        assert limit_use(steps_of(each.motion().frames), course.limits).max() < 1.05


def test_sequential_moves_molars_back_one_after_another(course):
    back = np.array([moved_frame(tooth.fdi, tooth.frame, np.array([-2.0, 0, 0, 0, 0, 0])) for tooth in course.teeth])
    course = replace(course, end=back)
    timed = timing(having(course, pattern="sequential"))
    second, first, incisor = (course.numbers.index(tooth) for tooth in (17, 16, 11))
    assert timed.first[second, 0] == 0 and timed.shares()[int(timed.first[first, 0]), second, 0] >= 0.5
    assert timed.first[incisor, 0] > timed.first[first, 0]


def test_anterior_first_holds_the_back_teeth(course):
    shares = timing(having(course, pattern="anterior-first")).shares()
    front = np.array([tooth % 10 <= 3 for tooth in course.numbers])
    assert (shares[2, front] > 0).all() and not shares[2, ~front].any()


def test_space_first_opens_before_it_turns(course):
    moves = timing(having(course, pattern="space-first")).shares()[2] * totals(course)
    assert not moves[:, 4:].any() and moves[:, 0].max() <= 0 and moves[:, 0].min() < 0 and moves[:, 1].min() >= 0
