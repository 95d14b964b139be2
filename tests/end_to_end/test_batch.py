import csv
import os
import shutil

import pytest

from cuspid.intake import write_stl
from cuspid.planning.batch import plan_folder
from cuspid.planning.workers import each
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
