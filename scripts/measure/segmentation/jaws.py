"""The jaws that the segmenter is tested on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import cuspid
from cuspid.geometry.surface import close
from cuspid.intake import Scan
from cuspid.outputs.booleans import solid_of
from cuspid.simulation.scans.hard import hard_jaw
from cuspid.simulation.scans.whole import fused, scanned_jaw
from cuspid.teeth import prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.notation import tooth_of

RUNS = Path(__file__).parents[3] / "runs" / "segmentation"
FROZEN = range(80)  # never tuned on; development uses the seeds from 1000


def frozen_jaws() -> Iterator[Scan]:
    RUNS.mkdir(parents=True, exist_ok=True)
    for seed in FROZEN:
        if not (file := RUNS / f"jaw-{seed}.npz").exists():
            made, _ = hard_jaw(seed)
            np.savez(file, vertices=made.mesh.vertices, faces=made.mesh.faces, labels=made.labels)
        arrays = np.load(file)
        yield Scan(Mesh(arrays["vertices"], arrays["faces"]), arrays["labels"])


def real_scan(data: Path) -> Scan:
    arrays = np.load(data / "scan" / "upper.npz")
    numbers = np.array([0, *(tooth_of(str(it), "universal") for it in range(1, 17))])
    return Scan(Mesh(arrays["vertices"].astype(float), arrays["faces"]), numbers[arrays["labels"].astype(int)])


def fused_jaws(data: Path) -> Iterator[tuple[str, Scan]]:
    """The atlas with its own gums, and the dentitions in Cuspid's."""
    for name, folder in {"atlas": "atlas", "a": "dentitions/a", "b": "dentitions/b"}.items():
        case = cuspid.load_case(data / folder)
        for arch in fdi.ARCHES:
            teeth = {tooth: close(case.teeth[tooth]) for tooth in fdi.along_arch(case.teeth, arch)}
            if arch in case.gums:
                parts = {0: close(case.gums[arch])} | teeth
                yield f"{name}-{arch}", fused([(solid_of(mesh), label) for label, mesh in parts.items()], 0.25)
            else:
                frames = {tooth: it.frame for tooth, it in prepare(teeth).items()}
                crowns = {tooth: mesh.moved(rigid.inverse(frames[tooth])) for tooth, mesh in teeth.items()}
                yield f"{name}-{arch}", scanned_jaw(crowns, frames)
