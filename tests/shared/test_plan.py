import csv
import json

import numpy as np
import pytest

from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.files import staged
from cuspid_shared.plan import Plan
from cuspid_shared.settings import Limits, Pin, Settings, SetupOptions
from tests.mean_mouth import place

SETTINGS = Settings(
    tooth_limits={11: Limits(tip_deg=0.5)},
    lock=(16,),
    delay={11: 2},
    extract={14: 1},
    pins=(Pin(12, 3, np.eye(4).tolist()),),
    moves={11: {"buccal_mm": 0.5}},
    setup=SetupOptions(close_gaps=(35,)),
)


def moving(teeth, step):
    poses = rigid.from_vector(np.arange(3)[:, None] * step)
    return Plan(
        dict.fromkeys(teeth, "hash"),
        {tooth: place(tooth) for tooth in teeth},
        dict.fromkeys(teeth, poses),
        np.tile(np.eye(4), (3, 1, 1)),
        valid=True,
        settings=SETTINGS,
    )


def test_a_saved_plan_comes_back_whole(tmp_path):
    plan = moving([11, 31], np.full(6, 0.01))
    plan.save(tmp_path)
    assert Plan.load(tmp_path).to_dict() == plan.to_dict()
    assert Plan.load(tmp_path / "plan.json").settings == SETTINGS


def test_moving_forward_is_mesial_in_every_quadrant(tmp_path):
    moving([16, 26, 36, 46], np.array([0, 0, 0.2, 0, 0, 0])).save(tmp_path)
    rows = list(csv.DictReader((tmp_path / "movements.csv").read_text().splitlines()))
    assert [float(row["mesial_mm"]) for row in rows] == pytest.approx([0.19] * 8, abs=0.01)
    assert [float(row["total_mesial_mm"]) for row in rows[:2]] == pytest.approx([0.19, 0.38], abs=0.01)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.update(format=2), "Update Cuspid"),
        (lambda data: data.pop("bite"), "damaged"),
        (lambda data: data.update(teeth=[]), "damaged"),
        (lambda data: data["teeth"]["11"]["poses"].pop(), "tooth 11"),
        (lambda data: data["teeth"]["11"].update(frame=(2 * np.eye(4)).tolist()), "tooth 11"),
        (lambda data: data["settings"].update(limits={"tip_deg": -1}), "tip_deg"),
        (lambda data: data["settings"].update(limits=1), "damaged"),
        (lambda data: data.update(ipr=[{"teeth": [11]}]), "damaged"),
        (lambda data: data.update(extractions=[{"tooth": 47, "stage": 1}]), "damaged"),
        (lambda data: data.update(ipr=[{"teeth": [11, 11], "mm": 0.2, "stage": 1}]), "estimated"),
        (lambda data: data.update(bite=data["bite"][:1]), "0 stages"),
        (lambda data: data.update(mm_per_input_unit=0), "damaged"),
    ],
)
def test_a_damaged_plan_is_refused(spoil, message):
    data = moving([11], np.zeros(6)).to_dict()
    spoil(data)
    with pytest.raises(BadInput, match=message):
        Plan.from_dict(data)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_saved_again_by_an_editor_opens(tmp_path, encoding):
    plan = moving([11], np.zeros(6))
    (tmp_path / "plan.json").write_text(json.dumps(plan.to_dict(), indent=2), encoding, newline="\r\n")
    assert Plan.load(tmp_path).to_dict() == plan.to_dict()


def test_a_truncated_plan_is_refused(tmp_path):
    (tmp_path / "plan.json").write_text('{"format": 1, "te')
    with pytest.raises(BadInput, match="Cannot read the plan"):
        Plan.load(tmp_path)


def test_a_failed_write_leaves_earlier_files_as_they_were(tmp_path):
    (tmp_path / "plan.json").write_text("earlier")
    with pytest.raises(BadInput, match="No space left"), staged(tmp_path) as scratch:
        (scratch / "plan.json").write_text("later")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("plan.json", "earlier")]
