from dataclasses import replace

import numpy as np
import pytest

import cuspid
from cuspid.outputs.treatment import Treatment
from cuspid_shared import rigid
from tests.mean_mouth import ALL, BLOCKED_OUT, CLOSED_MM, UPPER_FRONT, mouth


@pytest.fixture(scope="module")
def open_at_the_back():
    case = mouth(drop_mm=CLOSED_MM)
    return case, cuspid.plan(case, method="optimize", moves={17: {"extrusion_mm": -1.5}})


def test_what_the_target_leaves_undone_is_a_finding_with_its_teeth(open_at_the_back):
    _, plan = open_at_the_back
    (found,) = [each for each in plan.findings if each["kind"] == "open-bite"]
    assert 17 in found["teeth"] and (found["level"], found["stage"]) == ("warning", plan.stages)


def test_no_edit_of_the_file_loses_a_finding(open_at_the_back):
    case, plan = open_at_the_back
    assert Treatment(case, replace(plan, findings=[], analysis={})).plan.findings == plan.findings


def test_the_plan_says_where_its_target_came_from():
    case = mouth(UPPER_FRONT, {11: {"rotation_deg": 8}})
    assert [cuspid.plan(it).target for it in (case, replace(case, target=None))] == ["given", "automatic"]


def test_what_a_setup_left_is_still_found_once_its_target_is_given_and_edited():
    case = replace(mouth(set(ALL) - {25}, {47: {"extrusion_mm": -2}}, drop_mm=CLOSED_MM), target=None)
    automatic = cuspid.plan(case, method="optimize", lock=(17, 47))
    edited = replace(case, target={tooth: poses[-1] for tooth, poses in automatic.poses.items()})
    given = cuspid.plan(edited, method="optimize", moves={11: {"torque_deg": 0.5}})
    for plan in automatic, given:
        by_kind = {each["kind"]: each for each in plan.findings}
        assert {17, 47} <= set(by_kind["open-bite"]["teeth"]) and "missing tooth 25" in by_kind["gap"]["text"]


def test_a_target_that_drives_the_jaws_into_each_other_is_measured_and_named():
    case, raised = mouth(drop_mm=CLOSED_MM), rigid.compose(np.eye(3), np.array([0, 1.0, 0]))
    plan = cuspid.plan(replace(case, target={it: raised if it > 30 else np.eye(4) for it in ALL}), method="optimize")
    assert 0.6 < plan.check["bite_overlap_mm"] < 1
    (found,) = [each for each in plan.findings if each["kind"] == "heavy-bite"]
    assert found["level"] == "warning" and len(found["teeth"]) > 8


def test_a_violation_names_its_kind_its_teeth_and_its_stage():
    plan = cuspid.plan(mouth(UPPER_FRONT, BLOCKED_OUT), method="interpolate")
    worst = plan.check["violations"][0]
    assert worst["kind"] == "overlap" and 12 in worst["teeth"] and 0 < worst["stage"] < plan.stages
    assert plan.check["faults"][0] == worst["text"]


def test_a_refused_target_names_its_teeth():
    with pytest.raises(cuspid.NoValidPlan) as refusal:
        cuspid.plan(mouth(UPPER_FRONT), moves={11: {"mesial_mm": 1.5}})
    assert refusal.value.teeth == [11, 21] and refusal.value.faults[0]["kind"] == "target-ipr"
