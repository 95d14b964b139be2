"""Every command takes a saved case."""

import csv
import shutil

import pytest

from cuspid import Plan
from tests.mean_mouth import mouth, write_case

TEETH = [15, 13, 12, 11, 21, 22, 23]


@pytest.fixture(scope="module")
def saved(tmp_path_factory, run_cuspid):
    """The saved case alone: the files that it was made from are gone."""
    folder = tmp_path_factory.mktemp("saved")
    write_case(mouth(TEETH, {11: {"buccal_mm": 0.8}}), folder / "files")
    options = ["--target", folder / "files" / "target", "--horizontal", 0.2, "--lock", 15, "--method", "optimize"]
    done = run_cuspid("save", folder / "files" / "initial", *options, "-o", folder / "cases" / "one.cuspid")
    assert done.returncode == 0, done.stderr
    shutil.rmtree(folder / "files")
    return folder / "cases" / "one.cuspid"


def test_it_is_planned_with_its_own_settings_under_the_options_and_exported(saved, tmp_path, run_cuspid):
    assert run_cuspid("plan", saved, "--tip", 0.5, "--lock", "", "-o", tmp_path).returncode == 0
    plan = Plan.load(tmp_path)
    assert (plan.settings.limits.horizontal_mm, plan.settings.limits.tip_deg, plan.settings.lock) == (0.2, 0.5, ())
    assert plan.target == "given" and plan.settings.method == "optimize" and plan.stages in (4, 5)
    assert run_cuspid("export", saved, tmp_path, "-o", tmp_path / "models").returncode == 0
    assert len(list((tmp_path / "models").glob("upper_*.stl"))) == plan.stages + 1


def test_its_teeth_are_listed_and_a_crown_is_fitted(saved, tmp_path, run_cuspid):
    assert "upper right canine" in run_cuspid("teeth", saved.parent).stdout
    assert run_cuspid("crown", "fit", saved, "--tooth", 14, "-o", tmp_path / "14.stl").returncode == 0


def test_it_is_one_of_a_batch(saved, tmp_path, run_cuspid):
    assert run_cuspid("batch", saved.parent, "--days", 7, "-o", tmp_path).returncode == 0
    with (tmp_path / "summary.csv").open(encoding="utf-8-sig") as file:
        assert [(row["case"], row["result"]) for row in csv.DictReader(file)] == [("one", "valid")]
    settings = Plan.load(tmp_path / "one").settings
    assert (settings.lock, settings.days_per_stage) == ((15,), 7)


def test_a_remedy_is_worded_as_a_flag(saved, tmp_path, run_cuspid):
    write_case(mouth(TEETH[:-1]), tmp_path)
    done = run_cuspid("plan", saved, "--target", tmp_path / "target", "-o", tmp_path)
    assert done.returncode == 2 and "lacks tooth 23" in done.stderr and "--extract or --lock" in done.stderr
