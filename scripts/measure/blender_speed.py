"""Measure Blender's share of a plan, the longest that the window would stall, and the backend's start.

    python -m scripts.measure.blender_speed [CASE...]

Each CASE holds initial/ and target/. The default is a simulated case, as it is and with 16 times the triangles.

A job works in turns, between which a window redraws. Blender's share is the time of all turns, and a stall is one turn.
Times are the CPU time of Blender's thread, so a backend that takes the other cores does not count. Needs bpy.
"""

import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import bpy

import cuspid_blender
from cuspid.simulation.cases import simulate
from cuspid_blender import backend, job
from cuspid_blender.scene import objects, treatment
from cuspid_shared.settings import MAX_STAGES
from cuspid_shared.wire.client import finish
from scripts.measure.speed import seconds, write_case, yardstick_s

SLIDER_MOVES = 200


def turns_s(operator: Callable[[], object]) -> list[float]:
    ends, begins = [], [time.thread_time()]

    def between_turns() -> None:
        ends.append(time.thread_time())
        time.sleep(job.TURN_EVERY_S)
        begins.append(time.thread_time())

    with mock.patch.object(job, "between_turns", between_turns):
        operator()
    return [end - begin for begin, end in zip(begins, [*ends, time.thread_time()], strict=True)]


def case_row(folder: Path, y: float, stages: int = 0) -> str:
    bpy.ops.wm.read_homefile(use_empty=True)
    ops = bpy.ops.cuspid
    imported = turns_s(lambda: ops.import_case(directory=f"{folder}/initial", target_directory=f"{folder}/target"))
    bpy.context.scene.cuspid.stages = stages
    first, again = turns_s(ops.plan), turns_s(ops.plan)
    triangles = sum(len(obj.data.polygons) for obj in objects.tooth_objects(bpy.context.scene))
    shares = " | ".join(f"{1000 * sum(turns):.0f} ms, {sum(turns) / y:.2f} Y" for turns in (first, again))
    stalls = " | ".join(f"{1000 * max(turns):.0f} ms" for turns in (first + again, imported))
    stages = treatment.stored_plans(bpy.context.scene)[0].stages
    return f"| {folder.name} | {triangles:,} | {stages} | {shares} | {stalls} |"


def slider_ms() -> float:
    """From moving a slider to the new mesh being evaluated, by the clock."""
    scene = bpy.context.scene
    objects.remove(objects.teeth(scene)[min(objects.teeth(scene))])
    bpy.ops.cuspid.plan()
    bpy.ops.cuspid.add_crown()
    shape, times = bpy.context.active_object.cuspid_shape, []
    for move in range(SLIDER_MOVES):
        began = time.perf_counter()
        shape.code[0] = move / SLIDER_MOVES
        bpy.context.view_layer.update()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def after_start_s(request: Callable[[], object]) -> float:
    def restart() -> None:
        backend.stop()
        request()

    return seconds(restart)


def main() -> None:
    y = yardstick_s()
    gc.freeze()  # Blender never loads torch, so collections must not be charged for walking its objects
    torch_s = seconds(lambda: subprocess.run([sys.executable, "-c", "import torch"], check=True))
    print(f"Y = {y:.2f} s; Blender {bpy.app.version_string}")
    ready_s = after_start_s(lambda: finish(backend.request("status.hello")))
    print(f"The backend answers after {ready_s / torch_s:.2f} times a bare `import torch` (goal 1.5)")
    print("\n| case | triangles | stages | share, first plan | share, again | stall, planning | stall, importing |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        case = simulate(800_000, malocclusions=("crowding", "rotations")).case()
        folders = [Path(folder).absolute() for folder in sys.argv[1:]] or [
            write_case(case, Path(scratch, name), finer) for name, finer in (("simulated, fine", 2), ("simulated", 0))
        ]
        for folder in folders:
            print(case_row(folder, y), flush=True)
        print(case_row(folders[-1], y, MAX_STAGES))
    print("| goal | | | 0.25 Y | 0.25 Y | 100 ms | 100 ms |")
    bpy.context.scene.cuspid.stages = 0
    print(f"\nPlan with no backend running takes {after_start_s(bpy.ops.cuspid.plan) / y:.1f} Y, by the clock")
    print(f"A crown follows its slider in {slider_ms():.1f} ms (goal 33 ms)")


if __name__ == "__main__":
    cuspid_blender.register()
    try:
        main()
    finally:
        cuspid_blender.unregister()
        gc.unfreeze()  # bpy 4.5 hangs at exit unless it is collected
