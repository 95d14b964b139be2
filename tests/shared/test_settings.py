import json
from pathlib import Path

import numpy as np
import pytest

from cuspid_shared.errors import BadInput
from cuspid_shared.settings import Limits, Pin, Settings, SetupOptions


def test_what_a_script_has_at_hand_can_be_saved():
    teeth = np.array([14, 24])
    settings = Settings(
        seed=np.int64(3),
        model=Path("own.model"),
        limits=Limits(rotation_deg=np.float32(1.5)),
        lock=teeth + 2,
        extract=teeth,
        delay={teeth[0] - 1: np.int64(5)},
        pins=[Pin(12, 6, np.eye(4))],
        moves={11: {"buccal_mm": np.float32(0.5)}},
    )
    assert (settings.lock, settings.extract) == ((16, 26), {14: 1, 24: 1})
    assert Settings.from_dict(json.loads(json.dumps(settings.to_dict()))) == settings


def test_an_update_keeps_what_it_does_not_name():
    strict = Settings(limits=Limits(horizontal_mm=0.1), setup=SetupOptions(incisor_advance_mm=0), lock=(16,))
    updated = strict.updated(
        {"limits": {"tip_deg": 0.5}, "tooth_limits": {"13": {"rotation_deg": 1}}, "setup": {"close_gaps": [35]}}
    )
    assert updated.limits_of(11) == Limits(horizontal_mm=0.1, tip_deg=0.5)
    assert updated.limits_of(13) == Limits(horizontal_mm=0.1, tip_deg=0.5, rotation_deg=1)
    assert (updated.setup, updated.lock) == (SetupOptions(incisor_advance_mm=0, close_gaps=(35,)), (16,))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"stages": 12.5}, "stages cannot be 12.5"),
        ({"seed": "one"}, "seed cannot be 'one'"),
        ({"lock": "16"}, "lock cannot be '16'"),
        ({"delay": [13]}, "delay cannot be"),
        ({"delay": {"13": 2.5}}, "stage in delay cannot be 2.5"),
        ({"limits": {"tip_deg": None}}, "tip_deg cannot be None"),
        ({"setup": {"close_gaps": [99]}}, "99 is not an FDI"),
        ({"model": 5}, "cannot be read"),
        ([], "cannot be read"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(data, message):
    with pytest.raises(BadInput, match=message):
        Settings.from_dict(data)
