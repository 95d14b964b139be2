import csv
import os
import shutil

import numpy as np
import pytest

from cuspid.intake import write_stl
from cuspid.planning.batch import plan_folder
from cuspid.planning.workers import each
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput, CuspidError
from cuspid_shared.plan import Plan
from tests.mean_mouth import BLOCKED_OUT, UPPER_FRONT, mouth, write_case


@pytest.fixture
def cases(tmp_path):
    for name in ("first", "=second", "broken"):
        write_case(mouth(UPPER_FRONT, BLOCKED_OUT), tmp_path / "cases" / name)
    (tmp_path / "cases" / "=second" / "settings.json").write_text('{"stages": 30}')
    (tmp_path / "cases" / "broken" / "initial" / "12.stl").write_bytes(b"")
    for name in ("initial.mtl", "initial.zip", "target.png"):
        (tmp_path / "cases" / "first" / name).touch()
    return tmp_path / "cases"


def summary(out):
    return {row["case"]: row for row in csv.DictReader((out / "summary.csv").read_text("utf-8-sig").splitlines())}


def test_a_batch_survives_a_bad_case_and_resumes(cases, run_cuspid, tmp_path):
    out = tmp_path / "out"
    done = run_cuspid("batch", cases, "-o", out, "--method", "optimize", "--lock", "23")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert {name: row["result"] for name, row in summary(out).items()} == {
        "'=second": "valid",
        "broken": "bad input",
        "first": "valid",
    }
    assert (Plan.load(out / "=second").stages, Plan.load(out / "=second").settings.lock) == (30, (23,))

    written = (out / "first" / "plan.json").stat().st_mtime_ns
    write_stl(mouth(UPPER_FRONT, BLOCKED_OUT).teeth[12], cases / "broken" / "initial" / "12.stl")
    (cases / "=second" / "settings.json").write_text('{"stages": 31}')
    assert run_cuspid("batch", cases, "-o", out, "--method", "optimize", "--lock", "23").returncode == 0
    assert (out / "first" / "plan.json").stat().st_mtime_ns == written
    assert summary(out)["'=second"]["stages"] == "31"


def test_no_case_is_skipped_for_holding_the_plans(cases):
    with pytest.raises(BadInput, match="among the cases"):
        plan_folder(cases, cases / "first" / "plans")


def test_a_worker_that_dies_fails_only_its_own_job():
    outcomes = dict(each(eval, ["1", "__import__('os')._exit(1)", "3"], jobs=2))
    assert (outcomes.pop("1"), outcomes.pop("3")) == (1, 3)
    (crash,) = outcomes.values()
    assert isinstance(crash, CuspidError)
    assert "died" in str(crash)


def test_batches_and_the_simulator_run_on_a_dask_scheduler(cases, run_cuspid, tmp_path):
    distributed = pytest.importorskip("distributed")
    shutil.rmtree(cases / "=second")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": os.fspath(tmp_path / "dask")}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
        cluster.get_client() as client,
    ):
        there = "--scheduler", cluster.scheduler_address
        run_cuspid("batch", cases, "-o", tmp_path / "out", "--method", "optimize", *there)
        assert [row["result"] for row in summary(tmp_path / "out").values()] == ["bad input", "valid"]
        assert run_cuspid("motion", "simulate", tmp_path / "simulated", "--cases", "1", *there).returncode == 0
        assert Plan.load(tmp_path / "simulated" / "simulated-0000").valid
        loaded = client.run(eval, "{'cuspid.planning', 'cuspid.simulation.cases'} <= set(__import__('sys').modules)")
        assert list(loaded.values()) == [True]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_a_target_and_settings_by_other_names_are_used_and_a_linked_start_is_watched(tmp_path):
    cases, out, scans = tmp_path / "cases", tmp_path / "out", tmp_path / "scans"
    write_case(case := mouth(UPPER_FRONT, BLOCKED_OUT), scans)
    for name, target in (("one", "final"), ("two", "Target setup"), ("doubtful", "Ziel"), ("alone", "_old")):
        shutil.copytree(scans / "target", cases / name / target)
        (cases / name / "initial").symlink_to(scans / "initial")
    (cases / "one" / "Settings.json").write_text('{"stages": 30}')
    (cases / "stray.stl").touch()
    left_out = []
    plan_folder(cases, out, {"method": "optimize"}, jobs=1, left_out=lambda name, cause: left_out.append(name))
    assert {name: (row["result"], row["target"], row["not_read"]) for name, row in summary(out).items()} == {
        "alone": ("valid", "automatic setup", "_old/"),
        "doubtful": ("bad input", "", ""),
        "one": ("valid", "final/", ""),
        "two": ("valid", "Target setup/", ""),
    }
    assert (Plan.load(out / "one").stages, Plan.load(out / "two").target, left_out) == (30, "given", ["stray.stl"])

    earlier, dates = Plan.load(out / "two").meshes[11], (file := scans / "initial" / "11.stl").stat()
    write_stl(case.teeth[11].moved(rigid.from_vector(np.array([0, 0, 0.1, 0, 0, 0]))), file)
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    plan_folder(cases, out, {"method": "optimize"}, jobs=1)
    assert Plan.load(out / "two").meshes[11] != earlier


def test_one_case_is_not_taken_for_two_and_settings_beside_the_cases_are_not_passed_over(cases, tmp_path):
    with pytest.raises(BadInput, match="is one case"):
        plan_folder(cases / "first", tmp_path / "out")
    (cases / "settings.json").write_text("{}")
    with pytest.raises(BadInput, match="in no case's folder"):
        plan_folder(cases, tmp_path / "out")
