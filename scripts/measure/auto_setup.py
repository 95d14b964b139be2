"""Measure automatic setup on folders of teeth, with wide caps and with the default ones.

    python -m scripts.measure.auto_setup FOLDER... [--close-gaps 14,24]

Gaps are closed only in the cases that lack all of the teeth named.
Every figure but the counts and times is in millimetres.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.console import Console
from rich.table import Table

import cuspid
from cuspid.analysis.jaw_relation import jaw_relation
from cuspid.analysis.row import Row, is_molar
from cuspid.anatomy.jaw import jaw_frame
from cuspid.geometry.contact import near_pairs, overlaps_mm
from cuspid.intake.case import Case
from cuspid.setup import auto_setup
from cuspid.teeth import Tooth, prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import NoValidPlan
from cuspid_shared.settings import Settings, SetupOptions

CAPS = {
    "Wide": SetupOptions(canine_expansion_mm=10, molar_expansion_mm=12, incisor_advance_mm=10),
    "Default": SetupOptions(),
}
REACH_MM = 2.0
TURN = rigid.from_vector(np.array([40, -70, 25, 1.1, -0.7, 1.9]))

Poses = dict[int, np.ndarray]


def farthest_mm(teeth: dict[int, Tooth], poses: Poses, others: Poses) -> float:
    """The largest distance between a vertex's two places."""
    return max(np.linalg.norm(rigid.move(poses[n] - others[n], teeth[n].solid.vertices), axis=1).max() for n in poses)


def widest_bite_gap_mm(teeth: dict[int, Tooth], target: Poses) -> float:
    """From the loneliest premolar to the other jaw."""
    numbers = np.array(list(target))
    solids, poses = [teeth[n].solid for n in target], np.array(list(target.values()))[:, None]
    pairs = near_pairs(solids, poses, REACH_MM)
    pairs = pairs[[fdi.is_lower(a) != fdi.is_lower(b) for a, b in numbers[pairs]]]
    gaps = -overlaps_mm(solids, poses, pairs, -REACH_MM)[:, 0]
    premolars = [n for n in target if not fdi.is_front(n) and not is_molar(n)]
    return max(gaps[(numbers[pairs] == n).any(1)].min(initial=REACH_MM) for n in premolars)


def measure(case: Case, settings: Settings) -> dict[str, float | str]:
    teeth = prepare(case.teeth)
    in_bite = jaw_relation(teeth).in_bite
    began = time.process_time()
    setup = auto_setup(teeth, settings, in_bite=in_bite)
    seconds, target = time.process_time() - began, setup.target

    jaw = jaw_frame({n: pose @ teeth[n].frame for n, pose in target.items()})
    rows = [Row.of(arch, teeth, target, jaw) for arch in fdi.ARCHES if fdi.along_arch(target, arch)]
    overlaps = np.concatenate([row.overlaps_mm[row.adjoining] for row in rows])
    gaps = np.concatenate([row.gaps_mm[row.adjoining] for row in rows])
    finished = prepare({n: case.teeth[n].moved(pose) for n, pose in target.items()})
    again = auto_setup(finished, settings, in_bite=in_bite).target
    turned = auto_setup(prepare({n: mesh.moved(TURN) for n, mesh in case.teeth.items()}), settings, in_bite=in_bite)
    turned_back = {n: rigid.inverse(TURN) @ pose @ TURN for n, pose in turned.target.items()}
    try:
        plan = cuspid.plan(replace(case, target=target), settings)
        stages, ipr = str(plan.stages), plan.ipr
    except NoValidPlan:
        stages, ipr = "no plan", []
    unmoved = dict.fromkeys(target, np.eye(4))
    return {
        "Little": setup.analysis.get("little_index_mm", "–"),
        "gap": max(-overlaps.min(), gaps.max(), 0),
        "overjet": setup.analysis.get("overjet_mm", "–"),
        "overbite": setup.analysis.get("overbite_mm", "–"),
        "bite gap": widest_bite_gap_mm(teeth, target) if in_bite and len(rows) == 2 else "–",
        "arch IPR": max(sum(it["mm"] for it in ipr if fdi.arch_of(it["teeth"][0]) == arch) for arch in fdi.ARCHES),
        "molars moved": str(sum(farthest_mm(teeth, {n: target[n]}, unmoved) > 0.01 for n in target if is_molar(n))),
        "crowding": max(setup.crowding_left_mm.values()),
        "again": farthest_mm(finished, again, dict.fromkeys(again, np.eye(4))),
        "turned": f"{farthest_mm(teeth, target, turned_back):.4f}",
        "CPU s": seconds,
        "stages": stages,
    }


def main(folders: list[Path], close_gaps: Annotated[str, typer.Option(help="FDI numbers, such as 14,24")] = "") -> None:
    gaps = tuple(int(tooth) for tooth in close_gaps.split(",") if tooth)
    cases = {folder: cuspid.load_case(folder) for folder in folders}
    for name, caps in CAPS.items():
        results = {}
        for folder, case in cases.items():
            options = caps if set(gaps) & set(case.teeth) else replace(caps, close_gaps=gaps)
            label = folder.parent.name if folder.name == "initial" else folder.name
            results[label] = measure(case, Settings(setup=options))
        table = Table("case", *next(iter(results.values())), title=f"{name} caps", box=None)
        for label, figures in results.items():
            table.add_row(label, *(x if isinstance(x, str) else f"{x:.2f}" for x in figures.values()))
        Console(width=160).print(table)


if __name__ == "__main__":
    typer.run(main)
