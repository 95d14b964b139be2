"""Measure the figures of the crown model's card and of docs/methods/crowns.md.

REFERENCE holds data/ (dentitions, scan, cases, shape_model.npz) and tools/make_case.py.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import igl
import numpy as np

from cuspid.anatomy.mean_crowns import MIRROR
from cuspid.crowns import crown_model
from cuspid.crowns.files import read_crown
from cuspid.crowns.fitting.fit import CLEARANCE_MM, CONTACT_MM, Site, fit_crown, site_of
from cuspid.crowns.fitting.seating import Body, seat
from cuspid.crowns.model.encode import fit_to_mesh, surface_to_fit
from cuspid.crowns.model.library import library
from cuspid.crowns.model.network import LATENTS
from cuspid.crowns.reconstruct import low_passed, reconstruct
from cuspid.crowns.shaping import mesh_of, shape_of
from cuspid.crowns.training.synchronize import spectrum_of, surface_of
from cuspid.evaluation.crowns.measures import table
from cuspid.evaluation.crowns.self_intersection import intersects_itself
from cuspid.geometry.compiled import on_all_cores
from cuspid.geometry.queries import distances_mm
from cuspid.geometry.surface import rim, weld
from cuspid.intake import load_case, write_stl
from cuspid.teeth import Tooth, prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from scripts.train.shape_model import ShapeModel

SAMPLES = 1000


def reconstruction(reference: Path) -> None:
    """From every vertex of a real crown, turned at random, to the decoded and to the synchronized surface."""
    files, random = sorted(reference.glob("data/dentitions/*/*.ply")), np.random.default_rng(0)
    sets = {
        "closed": [(int(file.stem), read_crown(file, int(file.stem))[0]) for file in files],
        "open": list(load_case(reference / "data/scan/upper.vtp").teeth.items()),
    }
    errors: dict[str, list[list[float]]] = {name: [] for name in sets}
    for name, crowns in sets.items():
        for tooth, mesh in crowns:
            mesh, coarse = weld(mesh).moved(rigid.from_vector(random.normal(0, 9, 6))), crown_model(tooth, coarse=True)
            crown, fit = reconstruct(mesh, tooth)[0], fit_to_mesh(mesh, coarse)
            synchronized = surface_of(spectrum_of(surface_to_fit(mesh), fit, coarse), fit, coarse)
            surfaces = crown.mesh.moved(crown.pose), synchronized
            errors[name].append([distances_mm(mesh.vertices, surface).mean() for surface in surfaces])
    errors["all"] = errors["closed"] + errors["open"]
    rows = [(name, len(own), *np.ravel([np.mean(own, 0), np.max(own, 0)], "F")) for name, own in errors.items()]
    print(table(("crowns", "count", "reconstruction mm", "worst", "synchronization mm", "worst"), rows))


def filtering(reference: Path) -> None:
    counts, rows = (16, 32, 64, 128, 256, 512), []
    for tooth in (11, 14, 46):
        mesh = read_crown(reference / f"data/dentitions/a/{tooth}.ply", tooth)[0]
        rows.append((tooth, *(version.distance_mm for version in low_passed(mesh, counts))))
    print(table(("tooth", *(f"k = {count}" for count in counts)), rows))


def fitting(reference: Path) -> None:
    """Each tooth of both natural cases taken out in turn, as the patient has them and after alignment."""
    errors: dict[str, list[list[float]]] = {"as found": [], "aligned": []}
    for name in ("a-natural", "b-natural"):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, reference / "tools/make_case.py", name, folder], check=True, capture_output=True
            )
            case = load_case(Path(folder, "initial"), Path(folder, "target"))
        teeth = prepare(case.teeth)
        for state, poses in zip(errors, (dict.fromkeys(teeth, np.eye(4)), case.target or {}), strict=True):
            errors[state] += [_taken_out(teeth, tooth, poses) for tooth in teeth]
    heads = "teeth", "fitted mm", "median", "mean crown", "mirrored twin", "fitted, in the true pose", "worst overlap"
    rows = []
    for state, own in errors.items():
        means = np.mean(own, 0)
        rows.append((state, means[0], np.median(own, 0)[0], *means[1:4], np.max(own, 0)[4]))
    print(table(heads, rows))


def _taken_out(teeth: dict[int, Tooth], tooth: int, poses: dict[int, np.ndarray]) -> list[float]:
    others = {number: other for number, other in teeth.items() if number != tooth}
    crown, site = fit_crown(others, tooth, poses), site_of(others, tooth, poses)
    truth, twin = teeth[tooth], teeth[fdi.mirrored(tooth)]
    true_pose, twin_pose = (
        fit_to_mesh(own.mesh, crown_model(own.fdi, coarse=True), own.frame).pose for own in (truth, twin)
    )
    mirrored = Mesh(twin.capped.vertices, twin.capped.faces[:, ::-1]).moved(MIRROR @ rigid.inverse(twin_pose))
    made = (
        crown.mesh.moved(crown.pose),
        _seated(site, tooth, mesh_of(shape_of(tooth, np.zeros(LATENTS)))),
        _seated(site, tooth, mirrored),
        crown.mesh.moved(poses[tooth] @ true_pose),
    )
    points = rigid.move(poses[tooth], truth.capped.vertices)
    return [*(distances_mm(points, mesh).mean() for mesh in made), max(crown.depths_mm.values(), default=0)]


def _seated(site: Site, tooth: int, mesh: Mesh) -> Mesh:
    """A given crown, started where the fitted one starts with its biting edge level, and moved and stretched alike."""
    usual = site.priors[tooth]
    own, expected = mesh.vertices, mesh_of(shape_of(tooth, usual.fit.code, usual.fit.scale)).vertices
    shift = np.append(
        (expected.min(0) + expected.max(0) - own.min(0) - own.max(0))[:2] / 2, expected[:, 2].max() - own[:, 2].max()
    )
    start = replace(usual.fit, pose=usual.fit.pose @ rigid.compose(np.eye(3), shift), scale=np.ones(3))
    body = Body.solid(tooth, mesh, replace(usual, fit=start), touches=site.touched_by(tooth))
    (body,) = seat([body], site.obstacles, CONTACT_MM, CLEARANCE_MM).bodies
    return Mesh(body.vertices(), mesh.faces).moved(body.fit.pose)


def samples(reference: Path) -> None:
    """The spread is the root-mean-square departure from the mean, with overall size taken out."""
    source, rows = ShapeModel(reference / "data/shape_model.npz"), []
    for kind in library().kinds:
        crowns = crown_model(kind)
        drawn, faces = crowns.sample(SAMPLES, seed=0), crowns.faces
        outward = sum(igl.moments(crown.astype(float), faces.astype(np.int64))[0] > 0 for crown in drawn)
        crossing = sum(on_all_cores(partial(intersects_itself, faces=faces), drawn))
        draws = np.random.default_rng(0).standard_normal((SAMPLES, LATENTS + 1)) * np.append(np.ones(LATENTS), 0)
        spread = crown_model(kind, coarse=True).from_draws(draws).var(0).sum(1).mean()
        twins = [source.teeth.index(tooth) for tooth in (kind, fdi.mirrored(kind))]
        data_spread = source.data["variance"][twins].sum(1).mean() / source.data["mean"].shape[1]
        widths = np.ptp(drawn[..., 0], axis=1)
        closed = not len(rim(faces)[0])
        rows.append(
            (
                kind,
                closed,
                outward,
                crossing,
                f"{widths.min():.1f} to {widths.max():.1f}",
                float(np.sqrt(spread / data_spread)),
            )
        )
    print(table(("tooth", "closed", "outward", "self-intersecting", "width mm", "spread"), rows))


def remeshed(reference: Path) -> None:
    """Write runs/remeshed/: shape-model samples that no model has seen, each with its own connectivity and pose."""
    source, random, folder = (
        ShapeModel(reference / "data/shape_model.npz"),
        np.random.default_rng(0),
        Path("runs/remeshed"),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for kind in (11, 46):
        template = library().generator(kind).template
        for index, vertices in enumerate(template.vertices(source.spectra(kind, template, 40, seed=1))):
            fine = igl.upsample(vertices.astype(float), template.mesh.faces.astype(np.int64))
            mesh = Mesh(*igl.qslim(fine[0], fine[1].astype(np.int32), int(random.integers(3500, 5000)))[:2])
            write_stl(mesh.moved(rigid.from_vector(random.normal(0, 9, 6))), folder / f"{kind}_{index:04}.stl")


def main() -> None:
    parts = {part.__name__: part for part in (reconstruction, filtering, fitting, samples, remeshed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, metavar="REFERENCE")
    parser.add_argument("parts", nargs="+", choices=parts)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.reference)


if __name__ == "__main__":
    main()
