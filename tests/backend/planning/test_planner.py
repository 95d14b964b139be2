from dataclasses import replace

import numpy as np
import pytest

import cuspid
from cuspid.staging.bite import eased
from cuspid.staging.check import check_plan
from cuspid.teeth import prepare
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput, Cancelled, NoValidPlan
from cuspid_shared.settings import Limits
from tests.mean_mouth import BLOCKED_OUT, CLOSED_MM, UPPER_FRONT, mouth, random_motion


def plan(case, **settings):
    return cuspid.plan(case, **{"method": "optimize"} | settings)


@pytest.mark.parametrize("scanned", [False, True])
def test_refinement_clears_what_straight_lines_run_into(scanned):
    case = mouth(UPPER_FRONT, BLOCKED_OUT, scanned=scanned)
    straight, refined = plan(case, method="interpolate"), plan(case)
    assert not straight.valid
    assert straight.check["arch_overlap_mm"] > 0.15
    assert refined.valid
    assert refined.check["arch_overlap_mm"] <= 0.05
    assert refined.stages <= 1.1 * straight.stages
    for tooth, poses in refined.poses.items():
        assert np.array_equal(poses[0], np.eye(4))
        assert poses[-1] == pytest.approx(case.target[tooth], abs=1e-9)


def test_the_plan_is_the_same_however_the_case_lies():
    lying = random_motion(7)
    upright, turned = plan(mouth(displaced=BLOCKED_OUT)), plan(mouth(displaced=BLOCKED_OUT, lying=lying))
    for tooth, frame in upright.frames.items():
        assert turned.shown(tooth) @ lying @ frame == pytest.approx(lying @ upright.shown(tooth) @ frame, abs=0.005)


def test_a_crossbite_is_jumped_with_the_bite_open():
    made = plan(mouth(displaced={11: {"buccal_mm": -5.5}}))
    drop_mm = -(made.shown(41) @ made.frames[41])[:, 1, 3] + made.frames[41][1, 3]
    assert 0.3 < made.check["bite_opening_mm"] < 3.5
    assert drop_mm[0] == drop_mm[-1] == 0
    assert drop_mm.min() > -1e-9


def test_the_bite_eases_open_around_a_stage_that_needs_it():
    opening = eased(np.eye(21)[10] * 2)
    assert opening.max() == opening[10] == 2
    assert np.abs(np.diff(opening)).max() < 0.65


def test_an_arch_that_finishes_early_repeats_its_last_pose():
    made = plan(mouth(displaced={11: {"buccal_mm": 3.0}, 47: {"mesial_mm": -0.7}}))
    assert made.stages == pytest.approx(12, abs=1)
    assert made.poses[47][3:] == pytest.approx(np.broadcast_to(made.poses[47][-1], made.poses[47][3:].shape))


def test_nothing_to_move_is_a_valid_plan():
    made = plan(mouth([36]))
    assert (made.valid, made.stages, made.check["path_mm"]) == (True, 1, 0)


def test_stricter_limits_take_more_stages():
    case = mouth(UPPER_FRONT, {11: {"buccal_mm": 2.0}})
    assert plan(case, limits=Limits(horizontal_mm=0.1)).stages == pytest.approx(20, abs=1)
    assert plan(case, limits=Limits(surface_mm=0.08)).check["surface_step_mm"] <= 0.08


def test_too_few_stages_are_refused_with_the_count_that_works():
    case = mouth(UPPER_FRONT, BLOCKED_OUT)
    least = plan(case).stages
    with pytest.raises(BadInput, match=f"Use {least} stages"):
        plan(case, stages=least - 3)
    assert [plan(case, stages=count).stages for count in (least, 40)] == [least, 40]


def closing_in(by_mm):
    """Two central incisors that just touch, and a target that drives one into the other."""
    case = mouth([11, 21], {11: {"mesial_mm": -1.0}})
    teeth = prepare(case.teeth)
    gap = teeth[21].solid.signed_distance(case.teeth[11].vertices)[0].min()
    return replace(case, target=case.target | {11: rigid.compose(np.eye(3), np.array([gap + by_mm, 0, 0]))})


def test_enamel_reduction_is_listed_with_its_stage():
    made = plan(closing_in(0.3))
    (ipr,) = made.ipr
    assert (ipr["teeth"], ipr["estimated"]) == ([11, 21], False)
    assert ipr["mm"] == pytest.approx(0.3, abs=0.03)
    assert 1 < ipr["stage"] <= made.stages
    assert plan(closing_in(0.05)).ipr == []


def test_a_target_is_held_to_its_cap_after_rounding():
    made = plan(closing_in(0.53))
    assert made.valid
    assert [entry["mm"] for entry in made.ipr] == [0.5]


def test_a_target_past_the_ipr_cap_is_refused():
    with pytest.raises(NoValidPlan, match=r"teeth 11 and 21 need 0\.\d+ mm of enamel reduction"):
        plan(closing_in(0.8))
    assert plan(closing_in(0.8), ipr_front_mm=1.0).valid


def test_a_target_that_bites_through_the_other_jaw_is_refused():
    with pytest.raises(NoValidPlan, match="teeth 16 and 46 bite"):
        plan(mouth(), moves={16: {"extrusion_mm": 4.0}})


def test_a_target_out_of_reach_is_refused():
    with pytest.raises(NoValidPlan, match=r"Tooth 11 needs \d+ stages"):
        plan(mouth([11]), moves={11: {"buccal_mm": 60}})


def test_an_impassable_way_names_teeth_stage_and_amount():
    into_neighbour = cuspid.Pin(11, 10, rigid.compose(np.eye(3), np.array([1.5, 0, 0])).tolist())
    with pytest.raises(NoValidPlan, match=r"teeth 11 and 21 overlap by 1\.\d+ mm at stage 10"):
        plan(mouth([11, 21]), lock=(21,), pins=(into_neighbour,))


@pytest.mark.parametrize(("drop_mm", "found"), [(2.0, "overlap by"), (20.0, "apart")])
def test_jaws_out_of_their_bite_are_planned_alone(drop_mm, found):
    made = plan(mouth(displaced=BLOCKED_OUT, drop_mm=drop_mm))
    assert (made.check["bite_checked"], made.check["bite_opening_mm"]) == (False, 0)
    assert any(found in note and "bite was not checked" in note for note in made.notes)
    assert check_plan(made, prepare(mouth(displaced=BLOCKED_OUT, drop_mm=drop_mm).teeth))["faults"] == []


def test_progress_never_goes_back_and_can_cancel():
    shares = []
    plan(mouth(displaced=BLOCKED_OUT), progress=lambda share, doing: shares.append(share))
    assert shares == sorted(shares)

    def cancel(share, doing):
        if share > 0.35:
            raise Cancelled

    with pytest.raises(Cancelled):
        plan(mouth(displaced=BLOCKED_OUT), progress=cancel)


def test_one_tooth_deep_in_the_other_jaw_leaves_the_bite_checked():
    made = plan(mouth(displaced={16: {"extrusion_mm": 1.8}}, drop_mm=CLOSED_MM))
    assert made.check["bite_checked"]


def test_the_plan_does_not_hold_the_folder_of_its_model():
    assert plan(mouth([36]), model="/home/someone/own.model").settings.model == "own.model"


def test_a_saved_case_holds_only_the_name_of_its_model_and_finds_it_beside_itself(tmp_path):
    file = replace(mouth([36]), settings=cuspid.Settings(model="/home/someone/own.model")).save(tmp_path)
    assert cuspid.Case.load(file).settings.model == "own.model"
    (tmp_path / "own.model").touch()
    assert cuspid.Case.load(file).settings.model == str(tmp_path / "own.model")
