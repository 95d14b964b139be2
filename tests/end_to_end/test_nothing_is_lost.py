"""No command deletes or replaces what Cuspid did not write, or an input."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

import cuspid
from cuspid.cli import main
from cuspid.intake import meshes_for_plan, write_stl
from cuspid_shared.delivery.folders import replacing_export
from cuspid_shared.mesh import Mesh
from tests.mean_mouth import UPPER_FRONT, mouth, random_motion, write_case

RELEASE = Path(__file__).parents[1] / "released" / "0.1.0"
# As release 0.1.0 exported them, cut short.
FIRST_EXPORT = {
    "models.json": json.dumps({"format": 1, "code": "LXHJC", "case_to_model": {"upper": np.eye(4).tolist()}}),
    "report.html": "<!doctype html>\n<title>Treatment plan LXHJC</title>\n</html>",
    "analysis.csv": "\ufeffMeasurement,Before,After\r\n",
    "attachments.csv": "\ufeffTooth,Reason,Width × height × thickness (mm),Status\r\n",
    "check.csv": "\ufeffMeasure,Value\r\nResult,Valid\r\n",
    "gaps.csv": "\ufeffTooth,What,Stages\r\n",
    "ipr.csv": "\ufeffBetween,Amount (mm),Before stage,Basis\r\n",
    "settings.csv": "\ufeffSetting,Value\r\nPatient,Jane\r\n",
    "staging.csv": "\ufeffTooth,Stage 1,Stage 2,Stage 3,Stage 4\r\n",
    "totals.csv": "\ufeffTooth,Mesial (mm),Buccal (mm),Extrusion (mm),Torque (°),Tip (°),Rotation (°),Stages\r\n",
}
# Exports in full, and sends itself a signal before the second model.
STOPPED = """
import os, sys, cuspid
from cuspid.intake import meshes_for_plan
def stop(share, doing):
    if "model of stage 1" in doing:
        os.kill(os.getpid(), int(sys.argv[3]))
plan = cuspid.Plan.load(sys.argv[1])
cuspid.export(meshes_for_plan(sys.argv[1] + "/initial", plan), plan, sys.argv[2], name="Jane Doe", progress=stop)
"""


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    """A folder with initial/, target/, plan.json, and the export in models/."""
    write_case(mouth([12, 11, 21, 23], {11: {"buccal_mm": 0.2}}), folder := tmp_path_factory.mktemp("planned"))
    case = cuspid.load_case(folder / "initial", folder / "target")
    (plan := cuspid.plan(case, method="optimize")).save(folder)
    cuspid.export(case, plan, folder / "models")
    return folder


@pytest.fixture
def here(planned, tmp_path, monkeypatch):
    shutil.copytree(planned, tmp_path / "cases" / "one")
    monkeypatch.chdir(tmp_path / "cases" / "one")
    return Path()


@pytest.fixture
def command(here, monkeypatch, capsys):
    """Runs a command line in this process, and gives its exit status and its errors."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["cuspid", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err

    return run


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def put(file, text="mine"):
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(RELEASE / "initial" / "13.stl", file) if file.suffix == ".stl" else file.write_text(text)


@pytest.mark.parametrize(
    ("line", "mine"),
    [
        ("plan initial --target target --method optimize -o out", "out/plan.json"),
        ("plan initial --target target --method optimize -o .", "movements.csv"),
        ("export initial . -o out", "out/report.html"),
        ("export initial . -o out", "out/models.json"),
        ("export initial . -o out", "out/settings.csv"),
        ("export initial . -o models", "models/lower_31.stl"),
        ("export initial . -o models", "models/upper_01.stl"),
        ("export initial . -o models", "models/report.html"),
        ("render initial . -o holiday.mp4", "holiday.mp4"),
        ("render initial . -o work.blend", "work.blend"),
        ("render initial . -o a.png", "a_stage_01.png"),
        ("batch .. -o ../../plans", "../../plans/summary.csv"),
        ("save initial -o notes.cuspid", "notes.cuspid"),
        ("crown generate --tooth 36 -o out", "out/36_0000.stl"),
        ("crown fit initial --tooth 22 -o scans/22.stl", "scans/22.stl"),
        ("crown reconstruct initial/11.stl --tooth 11 -o mine.obj", "mine.obj"),
        ("crown filter initial/13.stl -o initial/13.stl", "initial/13.stl"),
    ],
)
def test_a_users_file_is_never_replaced(command, tmp_path, line, mine):
    put(Path(mine))
    before = contents(tmp_path)
    status, said = command(line)
    assert (status, contents(tmp_path) == before) == (2, True) and f"{Path(mine).name} " in said


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("crown filter initial/11.stl -k 16 -o a.stl", "crown filter a.stl -k 16 -o ./initial/../a.stl"),
        ("crown reconstruct initial/21.stl --tooth 21 -o own/21.stl", "crown fit own --tooth 11 -o own/21.stl"),
        ("save initial -o saved", "save saved --lock 11 -o saved/case.cuspid"),
    ],
)
def test_cuspids_own_file_is_replaced_unless_it_is_an_input(command, here, first, second):
    assert command(first)[0] == command(first)[0] == 0
    before = contents(here)
    status, said = command(second)
    assert (status, contents(here) == before) == (2, True) and "is an input" in said


def test_an_index_that_is_not_cuspids_gives_no_right_to_delete(command, here):
    put(here / "out" / "lower_31.stl"), put(here / "out" / "models.json", '{"format": 1}')
    assert command("export initial . -o out")[0] == 2 and (here / "out" / "lower_31.stl").exists()


def test_a_shorter_plans_export_replaces_a_longer_ones_and_leaves_the_rest(command, here):
    plan = cuspid.Plan.load(here)
    longer = cuspid.plan(meshes_for_plan("initial", plan), method="optimize", stages=plan.stages + 1)
    cuspid.export(meshes_for_plan("initial", plan), longer, "models")
    put(here / "models" / "upper_scan.stl"), put(here / "models" / "invoice.csv")
    assert command("export initial . -o models")[0] == 0
    models = {f"upper_{stage:02}.stl" for stage in range(plan.stages + 1)}
    assert {file.name for file in here.glob("models/*.stl")} == {*models, "upper_scan.stl"}
    with (here / "models" / "ipr.csv").open("a") as table:
        table.write("done on Monday")
    assert "ipr.csv would be lost" in command("export initial . -o models")[1] and Path("models/invoice.csv").exists()


def test_the_first_releases_export_is_replaced_with_what_it_left_behind(tmp_path):
    for name, text in FIRST_EXPORT.items():
        (tmp_path / name).write_bytes(text.encode())
    put(tmp_path / ".cuspid-k3_x9a2b" / "report.html", "Jane"), put(tmp_path / ".cuspid-settings" / "mine.txt")
    box = trimesh.creation.box(bounds=[[0, 0, 0], [50, 40, 15]])
    write_stl(Mesh(np.array(box.vertices), np.array(box.faces)), tmp_path / "upper_04.stl")
    put(tooth := tmp_path / "upper_13.stl")
    with pytest.raises(cuspid.BadInput, match=r"upper_13\.stl would be lost"), replacing_export(tmp_path):
        pass
    tooth.unlink()
    with replacing_export(tmp_path):
        pass
    assert [file.name for file in tmp_path.iterdir()] == [".cuspid-settings"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stopped_export_leaves_no_name_and_the_next_one_leaves_nothing(command, here, stop):
    before, number = contents(here), int(getattr(signal, stop))
    assert subprocess.call([sys.executable, "-c", STOPPED, ".", "models", str(number)]) == -number
    after = contents(here)
    assert not any(b"Jane" in content for content in after.values()) and not list(here.rglob(".*"))
    assert after.items() >= before.items()
    if stop == "SIGKILL":
        assert len(after) > len(before) and command("export initial . -o models")[0] == 0
    assert set(here.glob("models/*")) == {file for file in before if file.parent.name == "models"}


def test_a_saved_case_is_replaced_only_by_the_same_patients(tmp_path):
    case, other = mouth(UPPER_FRONT), mouth(UPPER_FRONT, lying=random_motion(1))
    file = case.save(tmp_path)
    replace(case.renumbered({23: 0}), settings=cuspid.Settings(lock=(11,))).save(tmp_path)
    with pytest.raises(cuspid.BadInput, match="another patient's"):
        other.save(tmp_path)
    assert cuspid.Case.load(file).settings.lock == (11,)


def test_a_case_is_saved_beside_meshes_when_its_file_is_named(command, here):
    put(here / "crown.stl")
    assert command("save initial -o case.cuspid")[0] == 0 and len(cuspid.Case.load("case.cuspid").teeth) == 4
    for name in ("plan.json", "new/plan.json"):
        assert "ends in .cuspid" in command(f"save initial -o {name}")[1]
