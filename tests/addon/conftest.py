import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from cuspid.crowns import dentition
from cuspid.intake import write_stl
from cuspid.simulation.cases import simulate
from cuspid.simulation.scans.whole import scanned_jaw
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.movements import amounts_of, moved_frame
from tests.mean_mouth import place

ROOT = Path(__file__).parents[2]
TEETH = (15, 13, 12, 11, 21, 22, 43, 42, 41, 31, 32)  # 14 is missing
DISPLACED = {12: {"buccal_mm": 0.9, "rotation_deg": 9}, 21: {"buccal_mm": 0.5}, 41: {"buccal_mm": -0.8, "tip_deg": 2}}


@pytest.fixture(scope="session")
def extension(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, ROOT / "scripts" / "build_addon.py", "--out", folder], check=True)
    return next(folder.glob("cuspid-*.zip"))


@pytest.fixture(scope="session")
def generated_case(tmp_path_factory):
    """A folder with `initial/` and `target/`, of generated crowns that lie askew and away from the origin."""
    folder, crowns = tmp_path_factory.mktemp("case é 7"), dentition(0, coarse=True)
    lying = rigid.from_vector(np.array([40, -25, 90, 0.4, -1.1, 0.7]))
    for tooth in TEETH:
        crown, end = Mesh(0.93 * crowns[tooth].vertices, crowns[tooth].faces), lying @ place(tooth)
        for name, frame in (
            ("initial", moved_frame(tooth, end, amounts_of(DISPLACED.get(tooth, {})))),
            ("target", end),
        ):
            (folder / name).mkdir(exist_ok=True)
            write_stl(crown.moved(frame), folder / name / f"{tooth}.stl")
    write_scans(folder / "scans")
    return folder


def write_scans(folder):
    """A simulated upper jaw, raw and with a label for each vertex."""
    folder.mkdir()
    mouth = simulate(4_000_000, 0, ("crowding",))
    frames = {tooth: mouth.start[tooth] for tooth in fdi.along_arch(mouth.start, "upper")}
    crowns = {tooth: Mesh(mouth.solids[tooth].vertices, mouth.solids[tooth].faces) for tooth in frames}
    jaw = scanned_jaw(crowns, frames, cell_mm=0.4)
    write_stl(jaw.mesh, folder / "upper.stl")
    labels = np.zeros(len(jaw.mesh.vertices), int)
    labels[jaw.mesh.faces] = jaw.labels.clip(min=0)[:, None]
    with (folder / "labelled.obj").open("w") as file:
        np.savetxt(file, jaw.mesh.vertices, "v %.4f %.4f %.4f")
        np.savetxt(file, jaw.mesh.faces + 1, "f %d %d %d")
    (folder / "labelled.json").write_text(json.dumps({"jaw": "upper", "labels": labels.tolist()}))


class Blender:
    """A process with the zip installed in a clean profile, which starts its own backend."""

    def __init__(self, version, extension, case, folder):
        self.python = (
            ROOT / ".venvs" / f"blender-{version}" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        )
        if not self.python.exists():
            pytest.skip(f"{self.python} is absent: it should be an environment that holds only bpy {version}")
        self.folder = folder
        self.environment = os.environ | {
            "BLENDER_USER_RESOURCES": str(folder / "profile"),
            "CUSPID_BACKEND": str(Path(sysconfig.get_path("scripts")) / "cuspid"),
            "SCENARIO_CASE": str(case),
            "SCENARIO_OUT": str(folder),
            "PYTHONUTF8": "1",
        }
        (folder / "profile").mkdir()
        self.process = subprocess.Popen(
            [self.python, Path(__file__).with_name("harness.py"), extension],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self.environment,
            encoding="utf-8",
        )

    def play(self, module, name):
        print(module, name, file=self.process.stdin, flush=True)
        said = ""
        for line in self.process.stdout:
            if line.startswith("scenario:"):
                # Blender prints what a handler or a property raises, and carries on.
                if failure := json.loads(line.removeprefix("scenario:")) or ("Traceback" in said and said):
                    pytest.fail(f"{said}\n{failure}", pytrace=False)
                return
            said += line
        pytest.fail(f"Blender ended:\n{said}", pytrace=False)


@pytest.fixture(scope="session", params=["4.5", "5.2"])
def blender(request, extension, generated_case, tmp_path_factory):
    running = Blender(request.param, extension, generated_case, tmp_path_factory.mktemp("blender"))
    yield running
    try:  # with the add-on still enabled, as a user's script would leave it
        running.process.communicate(timeout=30)
    finally:
        running.process.kill()
    assert running.process.returncode == 0


@pytest.fixture
def own_blender(extension, generated_case, tmp_path):
    """One that a test may kill."""
    running = Blender("4.5", extension, generated_case, tmp_path)
    with running.process:
        yield running
