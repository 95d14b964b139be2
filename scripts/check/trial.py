"""Uses an installed Cuspid as a user would, with nothing but that installation: trial.py [PART]...

The teeth are generated. Each step raises if it fails.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import cuspid
from cuspid.intake import write_stl
from cuspid.server.self_test import self_test_case
from cuspid_shared.delivery.folders import replacing_export
from cuspid_shared.files.scratch import is_scratch
from cuspid_shared.wire.client import Client, finish
from cuspid_shared.wire.connection import Connection

CUSPID = [sys.executable, "-I", "-X", "utf8", "-m", "cuspid"]
NAME = "Zoë Example"


def run(*arguments: object, status: int = 0) -> str:
    done = subprocess.run([*CUSPID, *map(str, arguments)], input="", capture_output=True, encoding="utf-8")
    assert done.returncode == status and "Traceback" not in done.stderr, (done.returncode, done.stdout, done.stderr)
    return done.stdout + done.stderr


def write_case(folder: Path) -> None:
    case = self_test_case()
    for state in ("initial", "final"):
        (folder / state).mkdir(parents=True)
    for tooth, motion in (case.target or {}).items():
        write_stl(case.teeth[tooth], folder / "initial" / f"{tooth}.stl")
        write_stl(case.teeth[tooth].moved(motion), folder / "final" / f"{tooth}.stl")


def help_and_doctor(work: Path) -> None:
    assert not find_spec("tornado") and not find_spec("pytest"), "the dev extra is installed"
    assert "--target" in run("plan", "--help") and "--minutes" in run("crown", "train", "--help")
    print(run("doctor"), end="")


def plan_and_export_over_the_wire(work: Path) -> None:
    case = cuspid.load_case(work / "cases/one/initial", work / "cases/one/final")
    serve = [*CUSPID, "serve", "--exit-with-parent", "--connection-file", str(work / "connection.json")]
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as backend:
        assert backend.stdout and backend.stdout.readline().startswith(b"Listening")
        with Client(Connection.load(work / "connection.json"), patience_s=120) as client:
            (plan,) = client.call("planning.plan", teeth=case.teeth, target=case.target, settings=cuspid.Settings())
            with replacing_export(work / "models") as scratch:

                def write(piece: tuple[str, np.ndarray]) -> None:
                    (scratch / piece[0]).write_bytes(piece[1].data)

                finish(client.request("outputs.export", write, plan=plan, teeth=case.teeth, gums={}, name=NAME))
                plan.save(scratch)
    assert backend.returncode == 0 and plan.valid
    assert len(list((work / "models").glob("upper_*.stl"))) == plan.stages + 1


def export_again_after_a_killed_one(work: Path) -> None:
    export = ["export", str(work / "cases/one/initial"), str(work / "models"), "-o", str(work / "models")]
    with subprocess.Popen([*CUSPID, *export], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as killed:
        while killed.poll() is None and not any((work / "models").glob("*/**/*.stl")):
            time.sleep(0.01)
        killed.kill()
    assert any(map(is_scratch, (work / "models").iterdir()))
    run(*export, "--name", NAME)
    assert all(map(Path.is_file, (work / "models").iterdir()))
    assert NAME in (work / "models" / "report.html").read_text("utf-8")


def batch_save_and_crowns(work: Path) -> None:
    run("save", work / "cases/one/initial", "-o", work / "cases/two.cuspid")
    assert "one: Target: final/" in run("batch", work / "cases", "-o", work / "plans", "--jobs", 2)
    run("crown", "generate", "--tooth", 36, "--count", 3, "-o", work / "crowns")
    for _ in range(2):
        run("crown", "reconstruct", work / "crowns/36_0000.stl", "--tooth", 36, "-o", work / "crown.ply")


def an_open_file_stops_the_whole_export(work: Path) -> None:
    before = {file.name: file.read_bytes() for file in (work / "models").iterdir()}
    with (work / "models" / "totals.csv").open():
        said = run("export", work / "cases/one/initial", work / "models", "-o", work / "models", status=2)
    assert "close any program" in said
    assert {file.name: file.read_bytes() for file in (work / "models").iterdir()} == before


def more_workers_than_windows_allows(work: Path) -> None:
    from cuspid.planning.workers import _processes

    _processes(64).shutdown()


def train_both_models(work: Path) -> None:
    run("crown", "train", work / "crowns", "-o", work / "crowns.model", "--steps", 5, "--hold-out", 0)
    run("motion", "simulate", work / "simulated", "--cases", 1)
    run("motion", "train", work / "simulated", "-o", work / "motion.model", "--steps", 2)
    run("motion", "evaluate", work / "simulated", "--model", work / "motion.model")


def plan_on_dask_and_render(work: Path) -> None:
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        run("batch", work / "cases", "-o", work / "plans", "--scheduler", cluster.scheduler_address)
    assert json.loads((work / "plans/one/plan.json").read_bytes())["valid"]
    outputs = [f"--out={work / 'treatment'}.{suffix}" for suffix in ("mp4", "glb", "blend")]
    run("render", work / "cases/one/initial", work / "plans/one", *outputs, "--height", 90, "--seconds", 0.1)


PARTS: dict[str, list[Callable[[Path], None]]] = {
    "use": [help_and_doctor, plan_and_export_over_the_wire, export_again_after_a_killed_one, batch_save_and_crowns],
    "windows": [an_open_file_stops_the_whole_export, more_workers_than_windows_allows],  # after use
    "training": [train_both_models],  # after use
    "extras": [plan_on_dask_and_render],
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(suffix=" é") as folder:
        write_case(Path(folder, "cases", "one"))
        for step in (step for part in sys.argv[1:] for step in PARTS[part]):
            step(Path(folder))
            print(f"passed: {step.__name__.replace('_', ' ')}", flush=True)
