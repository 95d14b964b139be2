"""The segmenter's figures: on the frozen simulated jaws, on the reference scans, and its speed.

    python -m scripts.measure.segmentation simulated [REFERENCE]   with REFERENCE, beside its trial's weights
    python -m scripts.measure.segmentation real REFERENCE          also writes pictures to runs/segmentation
    python -m scripts.measure.segmentation speed [REFERENCE]

REFERENCE holds data/scan, data/atlas, data/dentitions and trials/segmentation.
"""

import sys
from importlib import import_module
from pathlib import Path

import igl
import numpy as np
import trimesh

import cuspid
from cuspid.evaluation.segmentation import Score, score, summary
from cuspid.intake import Scan, read_mesh
from cuspid.intake.meshes.samples import sample
from cuspid.intake.numbering.by_geometry import number_by_geometry
from cuspid.outputs.report.scan_picture import scan_picture
from cuspid.simulation.scans.whole import labelled_like
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

from .jaws import RUNS, frozen_jaws, fused_jaws, real_scan
from .timing import speed

POSES, COARSE = 20, 10_000


def trial_score(truth: Scan) -> Score:
    """The trial's pieces, numbered by geometry as it did, though never refused."""
    trial, mesh = import_module("segment"), trimesh.Trimesh(truth.mesh.vertices, truth.mesh.faces, process=False)
    pieces, labels = trial.labels(mesh, trial.oriented(trial.network(), mesh)), np.zeros(len(mesh.faces), int)
    meshes = {str(it): Mesh(mesh.vertices, mesh.faces[pieces == it]) for it in np.unique(pieces)[1:]}
    samples = {name: points for name, own in meshes.items() if (points := sample(own)) is not None}
    for name, tooth in (number_by_geometry(samples, {}, None).numbers if len(samples) > 3 else {}).items():
        labels[pieces == int(name)] = tooth
    return Score.of(truth, labels, False)


def table(columns: dict[str, list[Score]]) -> None:
    summaries = [summary(scores) for scores in columns.values()]
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    print(*(f"| {name} | {' | '.join(it[name] for it in summaries)} |" for name in summaries[0]), sep="\n")


def simulated(reference: str = "") -> None:
    columns = {"Cuspid": [score(jaw) for jaw in frozen_jaws()]}
    if reference:
        sys.path.append(str(Path(reference, "trials", "segmentation")))
        columns["the trial"] = [trial_score(jaw) for jaw in frozen_jaws()]
        # It knows outward-facing triangles only, so it gets the better of both windings.
        flipped = (trial_score(Scan(Mesh(it.mesh.vertices, it.mesh.faces[:, ::-1]), it.labels)) for it in frozen_jaws())
        columns["the trial"] = [
            min(pair, key=lambda it: it.wrong) for pair in zip(columns["the trial"], flipped, strict=True)
        ]
    table(columns)


def real(reference: str) -> None:
    data, random = Path(reference, "data"), np.random.default_rng(0)
    whole = real_scan(data)
    faces, origins = igl.split_nonmanifold(whole.mesh.faces.astype(np.int64))
    coarse = labelled_like(Mesh(*igl.qslim(whole.mesh.vertices[origins], faces.astype(np.int32), COARSE)[:2]), whole)
    poses = rigid.compose(rigid.rotation_of(random.normal(0, 3, (POSES, 3))), random.uniform(-100, 100, (POSES, 3)))
    forms = {"whole": whole, f"{COARSE:,} triangles": coarse}
    columns = {name: [score(Scan(it.mesh.moved(pose), it.labels)) for pose in poses] for name, it in forms.items()}
    jaws = dict(fused_jaws(data))
    table(columns | {"fused": [score(it) for it in jaws.values()]})
    meshes = {name: it.mesh for name, it in (jaws | {"scan": whole, "coarse": coarse}).items()}
    RUNS.mkdir(parents=True, exist_ok=True)
    for name, mesh in (meshes | {"cast": read_mesh(data / "scan" / "cast.ply")}).items():
        scan = cuspid.segment(mesh)
        scan_picture(scan).save(RUNS / f"{name}.png")
        print(name, scan.teeth, dict(scan.reasons))


if __name__ == "__main__":
    {"simulated": simulated, "real": real, "speed": speed}[sys.argv[1]](*sys.argv[2:])
