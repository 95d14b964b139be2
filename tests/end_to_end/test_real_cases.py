"""The nine real-crown cases, put to the outside judge."""

import json
import subprocess
import sys

import numpy as np
import pytest

import cuspid
from cuspid.staging.check import check_plan
from cuspid.teeth import prepare

NAMES = "a-crowded a-missing a-natural a-rotated b-crossbite b-crowded b-extraction b-ipr b-natural".split()  # noqa: SIM905
# The judge is slow, so each case is tried in one form. scripts/measure/judge.py tries them all.
FORMS = [(), ("--open",), ("--open", "--seed", "5"), ("--seed", "6")]


def load(folder):
    return cuspid.load_case(folder / "initial", folder / "target")


def test_the_judge_passes_every_case_within_the_economy(reference, real_case, tmp_path):
    found, references = [], []
    for index, name in enumerate(NAMES):
        folder = real_case(name, *FORMS[index % len(FORMS)])
        cuspid.plan(load(folder)).save(tmp_path)
        judge = [sys.executable, "-B", reference / "tools" / "check_plan.py", folder / "initial", folder / "target"]
        found.append(json.loads(subprocess.run([*judge, tmp_path / "plan.json"], capture_output=True).stdout))
        assert found[-1]["broken"] == [], name
        references.append(json.loads((reference / "data" / "cases" / f"{name}.json").read_text())["reference"])
    ours, theirs = (
        np.mean([[it["stages"], it["path_mm"], it["bite_opening_mm"]] for it in side], axis=0)
        for side in (found, references)
    )
    assert (ours <= theirs * (1.1, 1.1, 1) + (0, 0, 0.5)).all()


@pytest.mark.parametrize("name", ["a-missing", "b-crowded"])
def test_a_plan_for_open_crowns_holds_on_the_closed_ones(real_case, name):
    made = cuspid.plan(load(real_case(name, "--open")))
    assert check_plan(made, prepare(load(real_case(name)).teeth))["arch_overlap_mm"] <= 0.1
