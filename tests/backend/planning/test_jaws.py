"""A jaw that lies elsewhere, in the target or at the start, is never planned as tooth movement."""

from dataclasses import replace

import numpy as np
import pytest

import cuspid
from cuspid.analysis.jaw_relation import jaw_relation
from cuspid.outputs.treatment import Treatment
from cuspid.planning.planner import problem_of
from cuspid.teeth import prepare
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared import fdi, rigid
from tests.mean_mouth import ALL, CLOSED_MM, UPPER_FRONT, mouth, random_motion

DISPLACED = {11: {"rotation_deg": 8}, 42: {"buccal_mm": 1.0}}
CASE = mouth(displaced=DISPLACED, drop_mm=CLOSED_MM)
UPPER = mouth(fdi.along_arch(ALL, "upper"), DISPLACED)
STILL = np.eye(4)


def moved(x=0.0, y=0.0, z=0.0, pitch_deg=0.0):
    return rigid.from_vector(np.array([x, y, z, np.radians(pitch_deg), 0, 0]))


def hinged(degrees):
    return moved(y=25, z=-75) @ moved(pitch_deg=degrees) @ moved(y=-25, z=75)


def with_target_at(case, upper, lower):
    return replace(case, target={it: (lower if fdi.is_lower(it) else upper) @ to for it, to in case.target.items()})


def with_lower_jaw_at(case, motion):
    """Its start moves, and its target stays."""
    teeth = {it: mesh.moved(motion) if fdi.is_lower(it) else mesh for it, mesh in case.teeth.items()}
    target = {it: to @ rigid.inverse(motion) if fdi.is_lower(it) else to for it, to in case.target.items()}
    return cuspid.Case(teeth, target)


def ends(case, **settings):
    return problem_of(case, cuspid.Settings(**settings), DEFAULT_WORKSPACE)[0].end


def given(case):
    return np.array([case.target[number] @ tooth.frame for number, tooth in prepare(case.teeth).items()])


@pytest.mark.parametrize("motion", [moved(pitch_deg=10), moved(x=30), random_motion(1)])
@pytest.mark.parametrize("case", [CASE, UPPER], ids=["both", "upper"])
def test_a_target_in_other_coordinates_is_superimposed(case, motion):
    assert ends(with_target_at(case, motion, motion)) == pytest.approx(given(case), abs=1e-3)


@pytest.mark.parametrize(
    ("upper", "lower", "what", "bite_checked"),
    [
        (moved(pitch_deg=5), moved(pitch_deg=5), ["whole target"], True),
        (random_motion(1), random_motion(2), ["upper jaw", "lower jaw"], False),
        (STILL, moved(y=-2.5), ["lower jaw"], False),
    ],
)
def test_the_stored_plan_says_what_was_superimposed(upper, lower, what, bite_checked):
    plan = cuspid.plan(with_target_at(CASE, upper, lower), method="optimize")
    again = Treatment(CASE, replace(cuspid.Plan.from_dict(plan.to_dict()), findings=[])).plan
    assert again.valid and again.stages <= 5 and again.check["bite_checked"] == bite_checked
    texts = [each["text"] for each in again.findings if each["kind"] == "superimposed"]
    assert len(texts) == len(what) and all(part in text for part, text in zip(what, texts, strict=True))


@pytest.mark.parametrize("upper", [STILL, moved(z=-3), moved(z=2.2), moved(y=-0.8)])
def test_what_treatment_does_to_a_whole_arch_is_left_as_given(upper):
    for case in with_target_at(CASE, upper, STILL), with_target_at(UPPER, upper, STILL):
        assert ends(case) == pytest.approx(given(case), abs=1e-9)


def test_expansion_and_the_closing_of_extraction_gaps_are_left_as_given():
    kept = [tooth for tooth in ALL if fdi.position(tooth) != 4]
    moves = {it: moved(z=-6) if fdi.is_front(it) else moved(x=2 if fdi.is_left(it) else -2, z=1) for it in kept}
    case = replace(mouth(kept, drop_mm=CLOSED_MM), target=moves)
    assert ends(case) == pytest.approx(given(case), abs=1e-9)


def test_a_bite_jump_is_asked_about_and_either_answer_is_followed():
    case = with_target_at(CASE, STILL, moved(y=-1, z=4))
    with pytest.raises(cuspid.BadInput, match=r"lower teeth together by 4\.1 mm.*jaw_movement='skeletal'"):
        ends(case)
    assert ends(case, jaw_movement="skeletal") == pytest.approx(given(CASE), abs=1e-3)
    assert ends(case, jaw_movement="dental") == pytest.approx(given(case), abs=1e-9)


def test_a_few_teeth_that_lie_far_off_are_asked_about():
    with pytest.raises(cuspid.BadInput, match="other coordinates"):
        ends(with_target_at(mouth(UPPER_FRONT), moved(x=30), STILL))


@pytest.mark.parametrize("opening", [moved(y=-2), hinged(2)], ids=["dropped", "hinged"])
def test_a_bite_scanned_open_is_not_closed_by_extruding_the_teeth(opening):
    case = with_lower_jaw_at(CASE, opening)
    for plan in (cuspid.plan(it, method="optimize") for it in (case, replace(case, target=None))):
        extrusions = [rigid.between(at, plan.poses[tooth][-1] @ at)[2] for tooth, at in plan.frames.items()]
        assert abs(np.mean(extrusions)) < 0.2
        assert "stand open" in next(it["text"] for it in plan.findings if it["kind"] == "bite-not-checked")


def test_an_open_bite_whose_molars_meet_is_in_its_bite():
    sunk = {tooth: {"extrusion_mm": -2.0} for tooth in ALL if fdi.position(tooth) < 6}
    assert jaw_relation(prepare(mouth(displaced=sunk, drop_mm=CLOSED_MM).teeth)).in_bite


def test_a_real_target_pitched_by_ten_degrees_gives_the_same_plan(real_case):
    folder = real_case("a-natural")
    case = cuspid.load_case(folder / "initial", folder / "target")
    assert ends(case) == pytest.approx(given(case), abs=1e-5)
    assert ends(with_target_at(case, *[moved(pitch_deg=10)] * 2)) == pytest.approx(given(case), abs=0.15)


def test_a_bite_that_is_open_on_one_side_is_no_bite():
    right = CASE.teeth[47].vertices.mean(0)
    roll = moved(*right) @ rigid.from_vector(np.radians([0, 0, 0, 0, 0, -5])) @ moved(*-right)
    relation = jaw_relation(prepare(with_lower_jaw_at(CASE, roll).teeth))
    assert not relation.in_bite and "on the left" in relation.note


def test_a_target_that_is_a_little_off_in_every_way_is_superimposed():
    motion = moved(1.2, -1.2, -2)
    assert ends(with_target_at(CASE, motion, motion)) == pytest.approx(given(CASE), abs=1e-3)


def test_a_far_movement_and_wide_limits_are_findings():
    case = mouth(UPPER_FRONT, {13: {"extrusion_mm": 4.0}})
    made = cuspid.plan(case, method="optimize", limits=cuspid.Limits(vertical_mm=1.0))
    assert {it["kind"]: it["teeth"] for it in made.findings}.items() >= {
        "hard-movement": [13],
        "wide-limits": [13],
    }.items()
