"""Measure the stage models, the export and the video, on folders that each hold `initial/` and `target/`.

python -m scripts.measure.outputs PART

models CASE...    every model of every case; a file or a plain folder is set up automatically
speed CASE        the commands on a 30-stage plan, as ratios to the yardstick Y
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import igl
import numpy as np
import trimesh
import typer

import cuspid
from cuspid.intake.case import Case
from cuspid.outputs.exporting import export
from cuspid.outputs.treatment import Treatment
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

app = typer.Typer(help=__doc__)
STAGES = 30
POINTS_A_TOOTH = 400

PLAYBACK = """
import bpy, os, sys, time
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
scene, times = bpy.context.scene, []
for frame in range(scene.frame_start, scene.frame_end + 1):
    start = time.perf_counter()
    scene.frame_set(frame)
    times.append(1000 * (time.perf_counter() - start))
print(f"viewport, with gums: median {sorted(times)[len(times) // 2]:.1f} ms a frame (goal 30 ms)", flush=True)
os._exit(0)
"""


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), os.times().children_user + os.times().children_system])


def load(folder: Path) -> Case:
    paired = (folder / "initial").is_dir()
    return cuspid.load_case(folder / "initial", folder / "target") if paired else cuspid.load_case(folder)


def winding(mesh: Mesh, points: np.ndarray) -> np.ndarray:
    return igl.fast_winding_number(mesh.vertices.astype(float), mesh.faces.astype(np.int64), points)


@app.command()
def models(cases: list[Path]) -> None:
    """Reads each STL back, and measures from points on the user's own triangles, above the gum line, to its surface."""
    print(f"{'case':20} models  sound  worst exposed (mm)  under the gum")
    for folder in cases:
        case, rng = load(folder), np.random.default_rng(0)
        plan = cuspid.plan(case)
        treatment, sound, worst_mm, buried = Treatment(case, plan), [], 0.0, 0.0
        with tempfile.TemporaryDirectory() as out:
            export(case, plan, out)
            placements = json.loads(Path(out, "models.json").read_text())["case_to_model"]
            for jaw, gum in zip(treatment.jaws, treatment.gums(), strict=True):
                enamel = []
                for crown in jaw.crowns:
                    own = case.teeth[crown.tooth].moved(rigid.inverse(treatment.teeth[crown.tooth].frame))
                    points = own.vertices[own.faces].mean(axis=1)
                    points = points[points[:, 2] > crown.margin.height.max() + 0.5]
                    enamel.append(rng.choice(points, POINTS_A_TOOTH))
                for stage in range(plan.stages + 1):
                    model = trimesh.load_mesh(Path(out, f"{jaw.arch}_{stage:02}.stl"))
                    sound.append(model.is_volume and model.body_count == 1 and model.bounds[0, 2] == 0)
                    placed = np.stack([crown.matrices[stage] for crown in jaw.crowns])
                    points = rigid.move(placed, np.stack(enamel))
                    hidden = np.zeros(points.shape[:2], bool)
                    for index, crown in enumerate(jaw.crowns):  # by a neighbour, at a contact or where IPR is due
                        local = rigid.move(rigid.inverse(plan.poses[crown.tooth][stage]), points.reshape(-1, 3))
                        inside = treatment.teeth[crown.tooth].solid.signed_distance(local)[0].reshape(hidden.shape) < 0
                        hidden |= inside & (np.arange(len(points)) != index)[:, None]
                    points = points[~hidden]
                    under = winding(Mesh(gum.vertices[stage], gum.faces).moved(gum.bench), points) > 0.5
                    exposed = rigid.move(np.array(placements[jaw.arch]), points[~under])
                    squared = igl.point_mesh_squared_distance(exposed, np.array(model.vertices), model.faces)[0]
                    worst_mm, buried = max(worst_mm, np.sqrt(squared.max())), max(buried, under.mean())
        print(f"{folder.name:20} {len(sound):6} {sum(sound):6} {worst_mm:19.4f} {buried:14.2%}", flush=True)


@app.command()
def speed(folder: Path) -> None:
    """Times the whole commands, start-up included. The .blend is written first, which also compiles the kernels."""
    from benchmark import yardstick_s

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        cuspid.plan(load(folder), stages=STAGES).save(out)
        y_s = yardstick_s()
        print(f"Y = {y_s:.2f} s")

        def run(command: str, target: str) -> np.ndarray:
            """Wall and processor seconds."""
            start = clocks()
            arguments = map(str, [command, folder / "initial", out, "-o", out / target])
            subprocess.run([sys.executable, "-m", "cuspid", *arguments], check=True, stdout=subprocess.DEVNULL)
            return clocks() - start

        run("render", "scene.blend")
        for title, (seconds, busy_s), goal in (
            ("export", run("export", "models"), 30),
            ("draft 720p video", run("render", "video.mp4"), 50),
        ):
            print(f"{title}: {seconds:.1f} s = {seconds / y_s:.1f} Y (goal {goal} Y), {busy_s:.0f} s of processor time")
        subprocess.run([sys.executable, "-c", PLAYBACK, out / "scene.blend"], check=True)


if __name__ == "__main__":
    app()
