import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import cuspid
from cuspid.analysis import analyse
from cuspid.geometry.contact import overlap_mm
from cuspid.intake.case import Case
from cuspid.setup import auto_setup
from cuspid.setup.arrange import Arranger
from cuspid.teeth import prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, Cancelled
from cuspid_shared.settings import Settings, SetupOptions
from tests.backend.setup.mouths import (
    crowded,
    farthest_mm,
    finished,
    mean_mesh,
    moved,
    pose,
    shift,
    unmoved,
    upper_shift,
    without,
)
from tests.mean_mouth import ALL, BLOCKED_OUT, CLOSED_MM, mouth

WIDE = Settings(setup=SetupOptions(canine_expansion_mm=10, molar_expansion_mm=12, incisor_advance_mm=10))
NO_IPR = Settings(ipr_front_mm=0, ipr_back_mm=0)


def set_up(meshes, settings=WIDE, **options):
    teeth = prepare(meshes)
    return teeth, auto_setup(teeth, settings, **options)


def depth_mm(teeth, target, a, b):
    return float(overlap_mm(teeth[a].solid, teeth[b].solid, target[a], target[b], -1.0))


def neighbour_depths_mm(teeth, target):
    rows = [fdi.along_arch(target, arch) for arch in fdi.ARCHES]
    return {pair: depth_mm(teeth, target, *pair) for row in rows for pair in pairwise(row)}


def centre_shift(teeth, target, tooth):
    return (target[tooth] @ teeth[tooth].frame - teeth[tooth].frame)[:3, 3]


def assert_finished(teeth, setup, kept_gaps=()):
    found, target = setup.analysis, setup.target
    assert found["little_index_mm"] < 1.5
    assert 1 < found["overjet_mm"] < 3
    assert 1 < found["overbite_mm"] < 3
    assert found.get("midline_shift_mm", 0) < 0.5
    assert found["crossbite_teeth"] == []
    assert [pair for pair, mm in neighbour_depths_mm(teeth, target).items() if mm < -0.2] == list(kept_gaps)
    resting_apart = set(analyse(teeth, unmoved(teeth))["open_bite_teeth"]) & {n for n in target if fdi.position(n) > 5}
    for tooth in (n for n in target if not fdi.is_front(n) and n not in resting_apart):
        facing = [n for n in target if fdi.is_lower(n) != fdi.is_lower(tooth) and fdi.is_left(n) == fdi.is_left(tooth)]
        assert -0.3 < max(depth_mm(teeth, target, tooth, n) for n in facing) < 0.05, tooth


def test_wide_caps_finish_a_crowded_case_without_ipr():
    teeth, setup = set_up(crowded())
    assert analyse(teeth, unmoved(teeth))["little_index_mm"] > 12
    assert_finished(teeth, setup)
    assert max(neighbour_depths_mm(teeth, setup.target).values()) < 0.1
    assert (setup.gains, setup.overjet_left_mm) == ([], pytest.approx(0, abs=0.2))


def test_rotation_tip_torque_and_height_are_corrected():
    spoiled = {11: pose(11, tip_deg=10), 22: pose(22, rotation_deg=70), 33: pose(33, extrusion_mm=-3, torque_deg=12)}
    teeth, setup = set_up(moved(finished(), spoiled))
    restored = {n: setup.target[n] @ spoiled.get(n, np.eye(4)) for n in teeth}
    assert farthest_mm(prepare(finished()), restored) < 1.0


@pytest.mark.parametrize("settings", [WIDE, Settings()], ids=["wide", "default"])
def test_its_own_result_stays_as_it_is(settings):
    teeth, again = set_up(moved(crowded(), set_up(crowded(), settings)[1].target), settings)
    assert farthest_mm(teeth, again.target) < 0.3


def test_the_result_does_not_depend_on_how_the_case_lies():
    turn = rigid.from_vector(np.array([80, -30, 55, 2.0, 0.4, -1.3]))
    teeth, setup = set_up(crowded(), Settings())
    _, turned = set_up(moved(crowded(), dict.fromkeys(ALL, turn)), Settings())
    assert (
        farthest_mm(teeth, setup.target, {n: rigid.inverse(turn) @ p @ turn for n, p in turned.target.items()}) < 0.01
    )


def test_ipr_makes_up_what_the_caps_do_not_give():
    teeth, setup = set_up(crowded(4.0), Settings(ipr_front_mm=0.3, ipr_back_mm=0.8))
    depths = neighbour_depths_mm(teeth, setup.target)
    assert sum(depths.values()) > 1
    assert any("from IPR" in note for note in setup.notes)
    assert all(mm <= (0.3 if all(map(fdi.is_front, pair)) else 0.8) + 0.005 for pair, mm in depths.items())
    assert_finished(teeth, setup)


def test_caps_hold_and_the_crowding_that_remains_is_told():
    settings = replace(NO_IPR, setup=SetupOptions(0.5, 1.0, 0.5, 0.0))
    teeth, setup = set_up(crowded(3.5), settings)
    before, after = analyse(teeth, unmoved(teeth)), setup.analysis
    for key, cap in (("lower_canine", 0.5), ("lower_molar", 1.0), ("upper_molar", 1.0)):
        assert after[f"{key}_width_mm"] - before[f"{key}_width_mm"] <= cap + 0.01
    assert max(centre_shift(teeth, setup.target, n)[2] for n in (11, 21, 31, 41)) < 0.55
    assert min(centre_shift(teeth, setup.target, n)[2] for n in (16, 27, 37, 46)) > -0.05
    start = neighbour_depths_mm(teeth, unmoved(teeth))
    assert all(mm < max(start[pair], 0) + 0.05 for pair, mm in neighbour_depths_mm(teeth, setup.target).items())
    left = setup.crowding_left_mm["lower"]
    assert 1 < left < before["lower_crowding_mm"]
    (told,) = [note for note in setup.notes if note.startswith(f"{left:.1f} mm of crowding remains in the lower arch.")]
    assert all(way in told for way in ("expansion", "IPR", "extract"))
    assert "incisor advance (0.5 mm)" in setup.notes[-1]


def test_an_overjet_beyond_the_caps_is_told_and_extractions_resolve_it():
    meshes = moved(finished(), upper_shift(z=8))
    _, setup = set_up(meshes, NO_IPR)
    assert setup.overjet_left_mm > 1
    assert any(note.startswith(f"An overjet of {setup.analysis['overjet_mm']:.1f} mm remains") for note in setup.notes)

    teeth, setup = set_up(meshes, replace(NO_IPR, extract={14: 1, 24: 1}))
    assert set(teeth) - set(setup.target) == {14, 24}
    assert_finished(teeth, setup)
    assert setup.analysis["right_molar_class"] == "II"


def test_a_crossbite_and_a_shifted_midline_are_corrected():
    teeth, setup = set_up(moved(finished(), upper_shift(x=4, y=0.5)))
    assert analyse(teeth, unmoved(teeth))["crossbite_teeth"]
    assert_finished(teeth, setup)


def test_a_missing_tooths_gap_is_kept_or_closed_as_chosen():
    meshes = without(finished(), 12, 35)
    teeth, kept = set_up(meshes)
    assert farthest_mm(teeth, kept.target) < 1
    assert re.findall(r"kept for missing tooth (\d+)", " ".join(kept.notes)) == ["12", "35"]
    teeth, closed = set_up(meshes, Settings(setup=SetupOptions(close_gaps=(35,))))
    assert_finished(teeth, closed, kept_gaps=[(13, 11)])


def test_only_a_missing_tooth_has_a_gap_to_close():
    with pytest.raises(BadInput, match="no gap to close for tooth 14"):
        set_up(finished(), Settings(setup=SetupOptions(close_gaps=(14,))))


def test_locked_teeth_stay_and_the_others_fit_around_them():
    teeth, setup = set_up(crowded(), replace(WIDE, lock=(16, 26, 36, 46)))
    assert all((setup.target[n] == np.eye(4)).all() for n in (16, 26, 36, 46))
    assert setup.analysis["little_index_mm"] < 1.5
    assert all(-0.2 < mm < 1 for mm in neighbour_depths_mm(teeth, setup.target).values())


def test_jaws_out_of_their_bite_are_set_up_each_alone():
    meshes = moved(crowded(), upper_shift(x=30, y=-5))
    teeth, both = set_up(meshes, in_bite=False)
    lower = auto_setup({n: tooth for n, tooth in teeth.items() if fdi.is_lower(n)}, WIDE)
    assert farthest_mm(teeth, lower.target, both.target) < 1e-6
    assert both.analysis["upper_irregularity_mm"] < 1.5
    assert "overjet_mm" not in both.analysis


@pytest.mark.parametrize("numbers", [(36,), (11, 41), (17, 27, 31), (34, 35, 36), (33, 32, 31, 41, 42, 43)])
def test_a_few_finished_teeth_are_left_alone(numbers):
    teeth, setup = set_up({n: finished()[n] for n in numbers})
    assert farthest_mm(teeth, setup.target) < 0.5


@pytest.mark.parametrize(
    "meshes",
    [
        lambda: {n: mean_mesh(n).moved(shift(z=-0.1 * fdi.position(n))) for n in fdi.PERMANENT},
        lambda: {n: mean_mesh(n) for n in (36, 75, 74, 73, 32, 31, 41, 42, 83, 84, 85, 46)},
        lambda: {n: mean_mesh(n, root_mm=12) for n in ALL if fdi.is_lower(n)},
    ],
    ids=["third molars", "milk teeth", "roots"],
)
def test_other_teeth_are_set_up_too(meshes):
    teeth, setup = set_up(meshes())
    assert setup.analysis["little_index_mm"] < 1.5
    assert all(-0.2 < mm < 1 for mm in neighbour_depths_mm(teeth, setup.target).values())


@pytest.mark.parametrize(
    "meshes",
    [crowded, lambda: mouth(displaced=BLOCKED_OUT, scanned=True, drop_mm=CLOSED_MM).teeth],
    ids=["closed", "open"],
)
def test_the_planner_reaches_the_target(meshes):
    plan = cuspid.plan(Case(meshes()), method="optimize")
    assert plan.valid
    assert plan.analysis["after"]["upper_irregularity_mm"] < 1.5
    target = auto_setup(prepare(meshes()), Settings()).target
    assert all(np.allclose(plan.poses[n][-1], target[n], atol=1e-4) for n in ALL)


def test_small_steps_from_the_start_take_over_where_rough_ones_fail(monkeypatch):
    def far_past_the_caps(self, progress):
        return replace(self.start, frames=shift(z=40) @ self.start.frames)

    monkeypatch.setattr(Arranger, "_rough", far_past_the_caps)
    teeth, setup = set_up({n: mesh for n, mesh in crowded().items() if fdi.is_lower(n)}, Settings())
    assert setup.analysis["little_index_mm"] < 1.5
    assert max(centre_shift(teeth, setup.target, n)[2] for n in (31, 41)) < 2.05


def test_setup_can_be_stopped_and_a_remembered_one_is_not_shared():
    def stop(share, doing):
        raise Cancelled

    meshes = without(finished(), 17)
    with pytest.raises(Cancelled):
        set_up(meshes, progress=stop)
    set_up(meshes)[1].target.clear()
    assert len(set_up(meshes, progress=stop)[1].target) == 27


@pytest.mark.parametrize(("name", "gaps"), [("a-crowded", ()), ("b-crossbite", ()), ("b-extraction", (14, 24, 34, 44))])
def test_real_crowns_are_finished(real_case, name, gaps):
    meshes = cuspid.load_case(real_case(name) / "initial").teeth
    settings = replace(WIDE, setup=replace(WIDE.setup, close_gaps=gaps))
    teeth, setup = set_up(meshes, settings)
    assert_finished(teeth, setup)
    teeth, again = set_up(moved(meshes, setup.target), settings)
    assert farthest_mm(teeth, again.target) < 0.3


@pytest.mark.parametrize("path", ["atlas", "scan/upper.vtp", "dentitions/a"])
def test_real_files_reach_a_valid_plan_with_no_options(reference, path):
    plan = cuspid.plan(cuspid.load_case(reference / "data" / path))
    assert plan.valid
    assert plan.stages > 1
