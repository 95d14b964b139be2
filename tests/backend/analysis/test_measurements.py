import json

import numpy as np
import pytest

from cuspid.analysis import analyse
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.teeth import prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan.analysis import LABELS, table
from tests.backend.setup.mouths import finished, pose, shift, unmoved, upper_shift, without
from tests.mean_mouth import ALL


def measured(poses=None, meshes=None, **options):
    teeth = prepare(meshes or finished())
    return analyse(teeth, unmoved(teeth) | (poses or {}), **options)


def change(key, poses):
    return measured(poses)[key] - measured()[key]


def test_a_finished_case_has_every_measurement_as_plain_data():
    found = measured()
    assert list(json.loads(json.dumps(found))) == list(LABELS)
    assert max(found[key] for key in found if "crowding" in key or "spacing" in key or "index" in key) < 0.5
    assert (found["right_molar_class"], found["left_molar_class"], found["crossbite_teeth"]) == ("I", "I", [])


def test_bolton_ratios_of_mean_crowns_follow_the_crowns_widths():
    found = measured()
    for key, count in (("bolton_anterior_percent", 3), ("bolton_overall_percent", 6)):
        lower, upper = (sum(np.ptp(mean_crown(first + n).points[:, 0]) for n in range(count)) for first in (41, 11))
        assert found[key] == pytest.approx(100 * lower / upper, abs=1.5)
    larger = {n: Mesh(m.vertices * 1.1, m.faces) if fdi.is_lower(n) else m for n, m in finished().items()}
    assert measured(meshes=larger)["bolton_overall_percent"] == pytest.approx(
        1.1 * found["bolton_overall_percent"], 0.01
    )


def test_littles_index_counts_both_contacts_of_a_displaced_incisor_but_not_its_height():
    assert measured({31: shift(z=2)})["little_index_mm"] == pytest.approx(4, abs=0.35)
    assert change("little_index_mm", {31: shift(y=-1)}) == pytest.approx(0, abs=0.15)


def test_crowding_and_spacing_are_the_room_that_is_lacking_or_spare():
    def back_teeth(mesial_mm):
        return {n: pose(n, mesial_mm=mesial_mm) for n in (36, 37)}

    assert measured(back_teeth(-2))["lower_spacing_mm"] == pytest.approx(2, abs=0.3)
    blocked_out = measured(back_teeth(3) | {35: pose(35, buccal_mm=-5, mesial_mm=1.5)})
    assert blocked_out["lower_crowding_mm"] == pytest.approx(3, abs=0.7)
    assert blocked_out["lower_spacing_mm"] == 0
    assert measured(back_teeth(0.5))["lower_crowding_mm"] < 0.3  # reduced enamel


def test_widths_overjet_overbite_and_midline_follow_the_teeth():
    assert change("lower_canine_width_mm", {33: shift(x=1.5)}) == pytest.approx(1.5, abs=0.02)
    assert change("upper_molar_width_mm", {16: shift(x=-2)}) == pytest.approx(2, abs=0.02)
    assert change("overjet_mm", upper_shift(z=3)) == pytest.approx(3, abs=0.1)
    assert change("overbite_mm", upper_shift(y=3)) == pytest.approx(-3, abs=0.1)
    assert measured(upper_shift(x=2))["midline_shift_mm"] == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize(("ahead_mm", "expected"), [(5, "II"), (-5, "III")])
def test_molar_class(ahead_mm, expected):
    found = measured({26: shift(z=ahead_mm)})
    assert (found["right_molar_class"], found["left_molar_class"]) == ("I", expected)


def test_teeth_in_crossbite_are_named():
    assert measured({n: pose(n, buccal_mm=-4.5) for n in (12, 26)})["crossbite_teeth"] == [12, 26]


def test_nothing_depends_on_how_the_case_lies():
    turn = rigid.from_vector(np.array([10, 20, 30, 1.0, -2.0, 0.5]))
    assert measured(dict.fromkeys(ALL, turn)) == measured()


def test_what_cannot_be_measured_is_left_out():
    assert not {"overjet_mm", "crossbite_teeth", "left_molar_class"} & set(measured(in_bite=False))
    gaps = measured(meshes=without(finished(), 12, 36))
    assert not {"bolton_anterior_percent", "lower_molar_width_mm", "left_molar_class"} & set(gaps)
    assert gaps["upper_spacing_mm"] < 0.5  # a missing tooth's gap is not spacing
    assert measured(meshes={36: finished()[36]}) == {}


def test_the_table_shows_units_and_what_is_missing():
    before, after = {"overjet_mm": 6.24, "crossbite_teeth": [16], "bolton_overall_percent": 91.0}, {"overjet_mm": -0.01}
    assert table(before, after) == [
        ("Bolton ratio, 12 teeth", "91.0%", "–"),
        ("Overjet", "6.2 mm", "0.0 mm"),
        ("Crossbite", "16", "–"),
    ]
