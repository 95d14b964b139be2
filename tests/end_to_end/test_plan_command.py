import json

import numpy as np
import pytest

from cuspid.intake import read_meshes, write_stl
from cuspid_shared.files.exports import checksum
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from tests.mean_mouth import BLOCKED_OUT, UPPER_FRONT, mouth, write_case

CASE = mouth([*UPPER_FRONT, 14, 15, 24], BLOCKED_OUT)


@pytest.fixture
def plan(tmp_path, run_cuspid):
    write_case(CASE, tmp_path)
    return lambda *options: run_cuspid(
        "plan", tmp_path / "initial", "--target", tmp_path / "target", "-o", tmp_path / "out", *options
    )


def test_the_options_reach_the_plan(plan, tmp_path):
    done = plan(
        *(
            "--lock",
            "21",
            "--lock",
            "22",
            "--extract",
            "14:2",
            "--delay",
            "12:3",
            "--horizontal",
            "0.2",
            "--stages",
            "30",
        ),
        *("--tooth-limit", "13,23:rotation=1", "--move", "24:buccal=0.5", "--pin", "23:10:buccal=0.4"),
    )
    assert done.returncode == 0, done.stderr
    assert "upper right first premolar, is extracted" in done.stdout
    made = Plan.load(tmp_path / "out")
    assert (made.valid, made.stages, made.extractions) == (True, 30, [{"tooth": 14, "stage": 2}])
    assert (made.settings.lock, made.settings.delay) == ((21, 22), {12: 3})
    assert (made.settings.limits_of(13).rotation_deg, made.settings.limits_of(13).horizontal_mm) == (1, 0.2)
    rows = np.genfromtxt(tmp_path / "out" / "movements.csv", delimiter=",", names=True)
    buccal = {(row["tooth"], row["stage"]): row["total_buccal_mm"] for row in rows}
    assert (buccal[23, 10], buccal[24, 30]) == pytest.approx((0.4, 0.5), abs=1e-3)


def test_the_baseline_is_written_marked_invalid_and_exits_3(plan, tmp_path):
    done = plan("--method", "interpolate")
    assert done.returncode == 3
    assert "overlap by" in done.stderr
    assert json.loads((tmp_path / "out" / "plan.json").read_text())["valid"] is False


@pytest.mark.parametrize(
    ("options", "spoilt", "status", "message"),
    [
        (["--lock", "sixteen"], None, 2, "Cannot read --lock"),
        (["--close-gap", "25"], None, 2, "--close-gap steers automatic setup"),
        (["--stages", "2"], None, 2, "stages or more"),
        (["--move", "11:mesial=2"], None, 3, "teeth 11 and 21 need"),
        ([], Mesh(np.full((3, 3), np.nan), np.array([[0, 1, 2]])), 2, "22"),
        ([], CASE.teeth[15], 2, "22"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_earlier_plan(plan, tmp_path, options, spoilt, status, message):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "plan.json").write_text("earlier")
    if spoilt:
        write_stl(spoilt, tmp_path / "target" / "22.stl")
    done = plan("--method", "optimize", *options)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert message in done.stderr
    assert [(file.name, file.read_text()) for file in (tmp_path / "out").iterdir()] == [("plan.json", "earlier")]


def test_a_name_that_the_console_cannot_show_is_no_failure(tmp_path, run_cuspid, monkeypatch):
    write_stl(CASE.teeth[11], tmp_path / "зуб 11.stl")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = run_cuspid("teeth", tmp_path, "--notation", "fdi")
    assert (done.returncode, done.stderr) == (0, "")


def test_models_that_were_exported_beside_the_teeth_are_not_read(tmp_path):
    for name in ("11.stl", "upper_12.stl"):
        write_stl(CASE.teeth[11], tmp_path / name)
    index = {"format": 1, "code": "", "case_to_model": {}, "files": {"upper_12.stl": checksum(tmp_path / name)}}
    (tmp_path / "models.json").write_text(json.dumps(index))
    assert list(read_meshes(tmp_path)) == ["11.stl"]


def test_a_pontic_keeps_the_gap_of_its_extracted_tooth(tmp_path, run_cuspid):
    write_case(mouth([34, 35, 36, 37]), tmp_path)
    done = run_cuspid("plan", tmp_path / "initial", "-o", tmp_path, "--extract", "36", "--pontic", "36")
    (pontic,) = Plan.load(tmp_path).pontics
    assert pontic["visible"][-1] and "is kept for missing tooth 36" in done.stdout


def test_a_tooth_cannot_be_both_locked_and_extracted(plan):
    done = plan("--lock", "14", "--extract", "14")
    assert done.returncode == 2 and "tooth 14 both locked and extracted" in done.stderr
