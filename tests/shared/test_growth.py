"""Stored files can grow: what this release does not know, it keeps."""

import json
import pickle
from pathlib import Path

import pytest

from cuspid_shared.errors import BadInput, NoValidPlan, Option, fault
from cuspid_shared.plan import Plan
from cuspid_shared.settings import Settings
from cuspid_shared.wire import messages, packets

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0" / "plan.json"


@pytest.fixture
def later():
    data = json.loads(json.dumps(Plan.load(RELEASED).to_dict()))
    tooth = next(iter(data["teeth"]))
    data |= {
        "trim_lines": {"upper": [1, 2]},
        "findings": [{"kind": "k", "level": "alarm", "teeth": [], "text": "", "x": 1}],
    }
    data["teeth"][tooth]["shade"] = "A2"
    data["check"]["root_travel_mm"] = 1.5
    data["pontics"][0]["wear"] = 0.1
    data["ipr"] = [{"teeth": [int(tooth)] * 2, "mm": 0.2, "stage": 1, "estimated": False, "visit": 2}]
    settings = data["settings"]
    settings |= {"pattern": "spiral", "method": "teacher", "overcorrection": 2}
    settings["limits"]["apex_mm"] = 0.3
    settings["tooth_limits"] = {tooth: settings["limits"]}
    settings["pins"] = [{"tooth": int(tooth), "stage": 1, "pose": data["bite"][0], "soft": True}]
    return data


def test_unknown_fields_and_choices_survive_the_file_and_the_wire(later, tmp_path):
    messages.decode(b"".join(messages.encode(Plan.from_dict(later)))).save(tmp_path)
    assert json.loads((tmp_path / "plan.json").read_bytes()) == later


def test_a_users_own_unknown_setting_is_still_a_mistake():
    for typed in ({"overcorection": 2}, {"pattern": "spiral"}, {"unknown": {}}):
        with pytest.raises(BadInput):
            Settings().updated(typed)


def test_settings_of_this_release_hold_nothing_unknown():
    settings = Settings(lock=(16,), delay={11: 2}, extract=(14,), moves={21: {"tip_deg": 2}}, stages=9)
    assert Settings.from_stored(json.loads(json.dumps(settings.to_dict()))) == settings


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("ipr", [{"teeth": [13, 14], "mm": 0.2, "stage": 1.5, "estimated": False}], r"ipr\[0\].stage"),
        ("findings", [{"kind": "k"}], r"findings\[0\] has no level"),
        ("check", {"faults": "none"}, "check.faults"),
        ("notes", [3], r"notes\[0\]"),
    ],
)
def test_a_record_of_the_wrong_type_is_named(later, name, value, message):
    with pytest.raises(BadInput, match=message):
        Plan.from_dict(later | {name: value})


@pytest.mark.parametrize(
    "carried",
    [
        lambda error: pickle.loads(pickle.dumps(error)),
        lambda error: packets.error_of(packets.unpack(packets.pack_error(error))),
    ],
    ids=["between processes", "over the wire"],
)
def test_a_failure_keeps_its_faults_and_its_options(carried):
    sent = NoValidPlan("{--x} Give ", Option("numbers", {"a": 0}), ".", faults=[fault("overlap", [21, 11], "deep", 4)])
    error = carried(sent.after("Here: "))
    assert type(error) is NoValidPlan and error.teeth == [11, 21] and error.faults[0]["stage"] == 4
    assert str(error) == "Here: {--x} Give numbers={'a': 0}."
    assert error.worded(lambda option: option.name.upper()) == "Here: {--x} Give NUMBERS."
