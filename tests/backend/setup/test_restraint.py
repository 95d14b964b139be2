"""What automatic setup leaves alone: enamel, molars and the bite."""

from dataclasses import replace

import numpy as np
import pytest

import cuspid
from cuspid.analysis import analyse
from cuspid.intake.case import Case
from cuspid.setup import auto_setup
from cuspid.setup.arrange import Arranger
from cuspid.teeth import prepare
from cuspid_shared import fdi
from cuspid_shared.settings import Settings, SetupOptions
from tests.backend.setup.mouths import crowded, farthest_mm, finished, moved, pose, shift, unmoved, upper_shift
from tests.mean_mouth import ALL

MOLARS = [n for n in ALL if fdi.position(n) > 5]


def set_up(meshes, **changes):
    teeth = prepare(meshes)
    return teeth, auto_setup(teeth, Settings(**changes))


def moved_molars(teeth, setup):
    return [n for n in MOLARS if n in setup.target and farthest_mm(teeth, {n: setup.target[n]}) > 0.05]


@pytest.mark.parametrize("options", [{}, {"arch_ipr_mm": 1.25}], ids=["default", "edited"])
def test_an_arch_lists_no_more_ipr_than_its_cap_and_all_totals_are_the_lists(options):
    settings = Settings(method="interpolate", setup=SetupOptions(**options))
    plan, notes = cuspid.plan(Case(crowded(6.0)), settings), auto_setup(prepare(crowded(6.0)), settings).notes
    assert all(max(map(fdi.position, entry["teeth"])) <= 6 for entry in plan.ipr)
    assert all(entry["mm"] == round(entry["mm"], 1) for entry in plan.ipr)
    for arch in fdi.ARCHES:
        total_mm = sum(entry["mm"] for entry in plan.ipr if fdi.arch_of(entry["teeth"][0]) == arch)
        assert 0.5 <= round(total_mm, 6) <= options.get("arch_ipr_mm", 3)
        told = f"The {arch} arch gains {total_mm:.1f} mm of its space from IPR."
        assert told in notes
        assert told in [each["text"] for each in plan.findings]
    assert any(each["kind"] == "crowding" and "extract" in each["text"] for each in plan.findings)


def test_an_overjet_costs_no_enamel_and_moves_no_molar():
    teeth, setup = set_up(moved(finished(), upper_shift(z=4)))
    assert setup.gains == []
    assert moved_molars(teeth, setup) == []


def test_molars_keep_their_place_and_posture_while_the_front_is_aligned():
    spoiled = {12: pose(12, rotation_deg=25), 41: pose(41, buccal_mm=-1.5), 27: pose(27, torque_deg=6)}
    teeth, setup = set_up(moved(finished(), spoiled | {46: pose(46, rotation_deg=4)}))
    assert moved_molars(teeth, setup) == []
    assert max(setup.analysis["little_index_mm"], setup.analysis["upper_irregularity_mm"]) < 1


def test_only_the_molars_in_crossbite_move():
    teeth, setup = set_up(moved(finished(), {17: pose(17, buccal_mm=-3.5)}))
    assert analyse(teeth, unmoved(teeth))["crossbite_teeth"] == [17]
    assert setup.analysis["crossbite_teeth"] == []
    assert set(moved_molars(teeth, setup)) <= {17, 47}


@pytest.mark.parametrize("ahead_mm", [-1.0, 1.0])
def test_molars_that_make_room_keep_their_class_and_their_contact(ahead_mm):
    meshes = finished() | {n: mesh for n, mesh in crowded(5.0).items() if not fdi.is_lower(n)}
    meshes = moved(meshes, {n: shift(z=5 - ahead_mm) for n in ALL if fdi.is_lower(n)})
    teeth, setup = set_up(meshes, setup=SetupOptions(molar_distalization_mm=5), ipr_front_mm=0, ipr_back_mm=0)
    before = analyse(teeth, unmoved(teeth))
    for side in ("right", "left"):
        assert before[f"{side}_molar_class"] == setup.analysis[f"{side}_molar_class"] == "I"
    assert set(setup.analysis["open_bite_teeth"]) <= set(before["open_bite_teeth"])


def test_a_class_that_a_closed_gap_changes_is_told():
    _, setup = set_up(finished(), extract={15: 1})
    assert any("right molars" in note and "Class II" in note for note in setup.notes)


def test_steps_that_jam_still_give_a_setup(monkeypatch):
    def past_the_caps(self, now, *_):
        return replace(now, frames=shift(z=3) @ now.frames), 0.0

    monkeypatch.setattr(Arranger, "_step", past_the_caps)
    _, setup = set_up({n: mesh for n, mesh in crowded(2.5).items() if n in (32, 31, 41, 42, 43)}, ipr_front_mm=0)
    assert all(np.allclose(target, np.eye(4)) for target in setup.target.values())
    assert any("crowding remains" in note for note in setup.notes)


def test_a_real_scan_with_little_crowding_gets_hardly_any_ipr(reference):
    plan = cuspid.plan(cuspid.load_case(reference / "data" / "scan" / "upper.vtp"), method="interpolate")
    assert sum(entry["mm"] for entry in plan.ipr) <= 0.4
