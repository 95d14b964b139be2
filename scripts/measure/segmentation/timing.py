"""The segmenter's speed."""

from pathlib import Path

import igl
import numpy as np

import cuspid
from cuspid.intake import read_mesh, write_stl
from cuspid.simulation.cases import simulate
from cuspid.simulation.scans.whole import scanned_arch
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh

from ..speed import seconds, yardstick_s
from .jaws import RUNS, real_scan


def speed(reference: str = "") -> None:
    mouth = simulate(3_000_000, 0, ("crowding",))
    jaws = {arch: scanned_arch(mouth, arch, 0.24).mesh for arch in fdi.ARCHES}
    for arch, mesh in jaws.items():
        write_stl(mesh, folder(arch))
    meshes = {"simulated": jaws["upper"]}
    if reference:
        meshes |= {
            "the real scan": real_scan(Path(reference, "data")).mesh,
            "the cast": read_mesh(Path(reference, "data/scan/cast.ply")),
        }
    for times in (1, 2):
        meshes[f"{4**times} times the simulated"] = Mesh(
            *igl.upsample(jaws["upper"].vertices, jaws["upper"].faces.astype(np.int32), times)
        )

    def afresh() -> cuspid.Workspace:
        workspace = cuspid.Workspace()
        workspace.networks = DEFAULT_WORKSPACE.networks  # a running backend has loaded them
        return workspace

    def planned() -> None:
        workspace = afresh()
        cuspid.plan(cuspid.load_case(folder("upper").parent, workspace=workspace), workspace=workspace)

    planned()
    print(f"Y = {(y := yardstick_s()):.2f} s\n\n| work | triangles | measured |\n|---|---|---|")
    for name, mesh in meshes.items():
        taken = seconds(lambda mesh=mesh: cuspid.segment(mesh, workspace=afresh()))  # type: ignore[misc]
        print(f"| segmenting and numbering: {name} | {len(mesh.faces):,} | {taken / y:.2f} Y |")
    print(
        f"| two files to a checked plan | {sum(len(it.faces) for it in jaws.values()):,} "
        f"| {seconds(planned) / y:.2f} Y |"
    )


def folder(arch: str) -> Path:
    (RUNS / "scans").mkdir(parents=True, exist_ok=True)
    return RUNS / "scans" / f"{arch}.stl"
