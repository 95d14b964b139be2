from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import cuspid
from cuspid.staging.limits import steps_of
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput, NoValidPlan
from cuspid_shared.movements import movement
from cuspid_shared.settings import METHODS, Limits, Pin
from tests.mean_mouth import BLOCKED_OUT, UPPER_FRONT, mouth

CASE = mouth([*UPPER_FRONT, 14, 15], BLOCKED_OUT)


@pytest.fixture(params=[method for method in METHODS if method != "interpolate"])
def plan(request):
    return partial(cuspid.plan, method=request.param)


def holds_still(poses):
    return np.array_equal(poses, np.broadcast_to(np.eye(4), poses.shape))


def test_a_locked_tooth_never_moves(plan):
    forward = rigid.compose(np.eye(3), np.array([0.0, 0.0, 1.0]))
    made = plan(replace(CASE, target=CASE.target | {21: forward}), lock=(21, 14))
    assert holds_still(made.poses[21])
    assert holds_still(made.poses[14])
    assert any("tooth 21" in note for note in made.notes)


def test_a_delayed_tooth_waits(plan):
    made = plan(CASE, delay={12: 8})
    assert holds_still(made.poses[12][:9])
    assert made.poses[12][-1] == pytest.approx(CASE.target[12])


def test_a_pinned_pose_is_passed_through(plan):
    aside = rigid.compose(np.eye(3), np.array([0.0, 0.0, 0.9]))
    assert plan(CASE, pins=(Pin(22, 6, aside.tolist()),)).poses[22][6] == pytest.approx(aside)


def test_a_tooth_keeps_its_own_limits(plan):
    made = plan(CASE, tooth_limits={12: Limits(horizontal_mm=0.12)})
    steps = steps_of(made.poses[12] @ made.frames[12])
    assert np.linalg.norm(steps[:, :2], axis=1).max() <= 0.1201


@pytest.mark.parametrize("stage", [1, 6])
def test_an_extracted_tooth_is_in_the_way_until_its_stage(plan, stage):
    case = mouth([13, 14, 15])
    made = plan(
        replace(case, target={13: np.eye(4), 15: np.eye(4)}), extract={14: stage}, moves={13: {"mesial_mm": -3}}
    )
    moved_mm = -movement(13, made.frames[13], made.poses[13] @ made.frames[13])[:, 0]
    assert made.extractions == [{"tooth": 14, "stage": stage}]
    assert made.present(14).sum() == stage
    assert moved_mm[stage - 1] < 0.6
    assert moved_mm[-1] == pytest.approx(3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lock": (47,)}, "tooth 47, which the case lacks"),
        ({"pins": (Pin(22, 2, rigid.compose(np.eye(3), np.array([2.1, 0, 0])).tolist()),)}, "Pin it at stage 9"),
        ({"lock": (22,), "pins": (Pin(22, 2, np.eye(4).tolist()),)}, "already locked"),
    ],
)
def test_controls_that_cannot_be_obeyed_are_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        cuspid.plan(CASE, **settings)


def test_a_tooth_missing_from_the_target_must_be_extracted():
    with pytest.raises(BadInput, match=r"target lacks tooth 14.*extract="):
        cuspid.plan(replace(CASE, target={tooth: pose for tooth, pose in CASE.target.items() if tooth != 14}))


def test_a_refusal_names_the_control_that_caused_it():
    with pytest.raises(NoValidPlan, match="locked teeth stay where they are: tooth 11"):
        cuspid.plan(CASE, lock=(11,))
    with pytest.raises(NoValidPlan, match=r"Tooth 13 needs 20\d stages.*delays"):
        cuspid.plan(CASE, delay={13: 199})
