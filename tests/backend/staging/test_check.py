"""A plan that is spoilt in any one way must fail the check, whatever its `valid` says."""

import numpy as np
import pytest

import cuspid
from cuspid.staging.check import check_plan
from cuspid.teeth import prepare
from cuspid_shared import rigid
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import Pontic
from tests.mean_mouth import BLOCKED_OUT, crown, mouth

CASE = mouth(displaced=BLOCKED_OUT)


@pytest.fixture(scope="module")
def stored():
    return cuspid.plan(CASE, method="optimize", lock=(27,), moves={17: {"mesial_mm": 0.6}}).to_dict()


def shift(*millimetres):
    return rigid.compose(np.eye(3), np.array(millimetres, float))


def faults(plan):
    return "; ".join(check_plan(plan, prepare(CASE.teeth))["faults"])


def test_a_stored_plan_passes_with_the_same_figures(stored):
    assert check_plan(Plan.from_dict(stored), prepare(CASE.teeth)).items() <= stored["check"].items()


@pytest.mark.parametrize(
    ("tooth", "stage", "by", "fault"),
    [
        (21, 5, shift(-1.5, 0, 0), "teeth 11 and 21 overlap by"),
        (47, 5, shift(0, -0.2, 0), "tooth 47 uses 133% of the vertical limit at stage"),
        (47, 0, shift(0, -0.02, 0), "tooth 47 is 0.020 mm from where it must be at stage 0"),
        (27, 3, shift(0, 0.02, 0), "tooth 27 is 0.020 mm from where it must be at stage 3"),
    ],
)
def test_a_spoilt_pose_is_named(stored, tooth, stage, by, fault):
    plan = Plan.from_dict(stored)
    plan.poses[tooth][stage] = by @ plan.poses[tooth][stage]
    assert fault in faults(plan)


@pytest.mark.parametrize(
    ("stage", "by", "fault"),
    [(4, shift(0, -7, 0), "bite opens by 7.0 mm"), (-1, shift(0, -1, 0), "not closed"), (4, shift(0, 2, 0), "overlap")],
)
def test_a_spoilt_bite_is_named(stored, stage, by, fault):
    plan = Plan.from_dict(stored)
    plan.bite[stage] = by
    assert fault in faults(plan)


@pytest.mark.parametrize(("field", "change"), [("stage", 1), ("mm", -0.1)])
def test_enamel_reduction_must_be_listed_in_time_and_in_full(stored, field, change):
    plan = Plan.from_dict(stored)
    plan.ipr = [record | {field: record[field] + change} for record in plan.ipr]
    assert "teeth 16 and 17 need" in faults(plan)


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (lambda ipr: [ipr[0] | {"mm": 5.0}], "listed as 5 mm"),
        (lambda ipr: [ipr[0] | {"estimated": True}], "as estimated"),
        (lambda ipr: [*ipr, *ipr], "more than once"),
        (lambda ipr: [*ipr, ipr[0] | {"teeth": [31, 41], "mm": 0.5}], "the teeth need 0.00 mm"),
        (lambda ipr: [*ipr, ipr[0] | {"teeth": [31, 41], "stage": 99}], "at stage 99"),
    ],
)
def test_enamel_reduction_that_the_teeth_do_not_bear_out_is_named(stored, edit, fault):
    plan = Plan.from_dict(stored)
    plan.ipr = edit(plan.ipr)
    assert fault in faults(plan)


def test_other_claims_are_held_against_the_teeth(stored):
    plan = Plan.from_dict(stored)
    plan.frames[47] = plan.frames[47] @ rigid.from_vector(np.array([0, 0, 0, np.pi / 2, 0, 0]))
    plan.extractions = [{"tooth": 27, "stage": 999}]
    afloat = (plan.frames[13] @ shift(0, 6, 0)).tolist()
    plan.attachments = [{"tooth": 13, "place": afloat, "size_mm": [2.0, 1.0, 3.0], "accepted": True}]
    along = np.tile(plan.frames[36], (plan.stages + 1, 1, 1))
    plan.pontics = [Pontic(38, crown(38), along, np.ones((len(along), 3)), np.ones(len(along), bool)).to_record()]
    kinds = {each["kind"] for each in check_plan(plan, prepare(CASE.teeth))["violations"]}
    assert kinds >= {"wrong-frame", "wrong-extraction", "wrong-attachment", "wrong-pontic"}
