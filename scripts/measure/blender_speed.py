"""Measure Blender's share of a plan, the longest that the window would stall, the backend's start, and corrections.

    python -m scripts.measure.blender_speed [CASE...]
    python -m scripts.measure.blender_speed --scan [FILE]

Each CASE holds initial/ and target/. The default is a simulated case, as it is and with 16 times the triangles.

--scan times each correction of an upper jaw's raw scan, by the clock. The default is a simulated one.

A job works in turns, between which a window redraws. Blender's share is the time of all turns, and a stall is one turn.
Times are the CPU time of Blender's thread, so a backend that takes the other cores does not count. Needs bpy.
"""

import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import bpy
import numpy as np

import cuspid_blender
from cuspid.intake import write_stl
from cuspid.simulation.cases import simulate
from cuspid.simulation.scans.whole import scanned_arch
from cuspid_blender import backend, job
from cuspid_blender.scans import correcting
from cuspid_blender.scans.stored import scans_of
from cuspid_blender.scene import meshes, objects, treatment
from cuspid_blender.scene.records import CaseRecord
from cuspid_shared import rigid
from cuspid_shared.settings import MAX_STAGES
from cuspid_shared.wire.client import finish
from scripts.measure.speed import seconds, write_case, yardstick_s

SLIDER_MOVES = 200
SIDES = 10, 20
SCAN_CELL_MM = 0.22  # about 250,000 triangles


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


def correction_times_s(file: Path) -> dict[str, list[float]]:
    """From the call to the new meshes being evaluated, on both sides of the jaw."""
    bpy.ops.wm.read_homefile(use_empty=True)
    ops, scene, times = bpy.ops.cuspid, bpy.context.scene, defaultdict(list)
    ops.import_case(directory=str(file.parent), filename=file.name)
    correcting.prepare(scene)
    up = np.reshape(CaseRecord(scene).scans["upper"]["axes"], (4, 4))[:3, 1]

    def timed(name: str, **arguments: object) -> None:
        began = time.perf_counter()
        getattr(ops, name)(**arguments)
        bpy.context.view_layer.update()
        times[name].append(time.perf_counter() - began)

    def vertices(tooth: int) -> np.ndarray:
        obj = objects.teeth(scene)[tooth]
        return rigid.move(np.array(obj.matrix_world), meshes.vertices_of(obj.data))

    def nearest(tooth: int, point: np.ndarray) -> np.ndarray:
        return (own := vertices(tooth))[np.linalg.norm(own - point, axis=1).argmin()]

    for side in SIDES:
        timed("remove_tooth", point=(top := nearest(side + 6, vertices(side + 6).mean(0) - 4 * up)))
        timed("add_tooth", point=top)
        between = nearest(side + 5, vertices(side + 4).mean(0))
        timed("merge_teeth", tooth=side + 4, other=side + 5)
        timed("split_tooth", point=between)
        own = vertices(side + 1)
        margin = own[np.linalg.norm(own - own[(own @ up).argmax()] - 3 * up, axis=1) < 3.5]
        line = [{"name": "", "point": it} for it in margin[margin[:, np.ptp(margin, axis=0).argmax()].argsort()][::3]]
        timed("brush_margin", stroke=line, tooth=side + 1, erase=True)
        timed("redraw_margin", stroke=line, tooth=side + 1)
        timed("renumber_tooth", tooth=side + 7, number=side + 8)
        timed("confirm_teeth", tooth=side + 2)
        timed("segment_again")
    return times


def print_corrections(given: list[str]) -> None:
    y = yardstick_s()
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(given[0]).absolute() if given else Path(scratch, "upper.stl")
        if not given:
            write_stl(scanned_arch(simulate(4_000_000, 0, ("crowding",)), "upper", SCAN_CELL_MM).mesh, file)
        rounds = [correction_times_s(file) for _ in range(3)]
    triangles = len(scans_of(bpy.context.scene)["upper"].surface().faces)
    print(f"Y = {y:.2f} s; {triangles:,} triangles\n\n| correction | first | median | longest |\n|---|---|---|---|")
    for name in rounds[0]:
        own = [1000 * it for times in rounds for it in times[name]]
        print(f"| {name} | {own[0]:.0f} ms | {statistics.median(own):.0f} ms | {max(own):.0f} ms |")
    print("| goal | 300 ms | 300 ms | 300 ms |")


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
        print_corrections(sys.argv[2:]) if sys.argv[1:2] == ["--scan"] else main()
    finally:
        cuspid_blender.unregister()
        gc.unfreeze()  # bpy 4.5 hangs at exit unless it is collected
