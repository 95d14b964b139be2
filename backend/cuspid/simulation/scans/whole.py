"""A simulated jaw as one surface, the way that a scanner would mesh it. Nothing here is used for training."""

from collections.abc import Mapping, Sequence

import igl
import numpy as np
from manifold3d import Manifold, OpType
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import KDTree

from cuspid.anatomy.jaw import jaw_frame
from cuspid.geometry.parts import part
from cuspid.geometry.surface import groups
from cuspid.intake.scan import GUM, Scan
from cuspid.outputs.booleans import mesh_of, solid_of
from cuspid.outputs.gum import grow_gum
from cuspid.outputs.jaws import BENCH_IN_JAW, Jaw, PlacedCrown
from cuspid.teeth.margin import margin_of
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

from ..cases import Simulated

SUPERSAMPLING = 2
Part = tuple[Manifold, int]  # a solid and its label


def gum_under(crowns: Mapping[int, Mesh], frames: Mapping[int, np.ndarray]) -> tuple[Mesh, np.ndarray]:
    """The gum of one jaw's crowns, on its bench, and that bench (4, 4). Teeth with only a frame have been lost."""
    arch = fdi.arch_of(min(frames))
    placed = [
        PlacedCrown(tooth, crown, margin_of(tooth, crown), frames[tooth][None], np.array([True]))
        for tooth, crown in sorted(crowns.items())
    ]
    gum = grow_gum(Jaw(arch, placed, jaw_frame(dict(frames)) @ BENCH_IN_JAW[arch], None))
    return Mesh(gum.vertices[0], gum.faces), gum.bench


def scanned_jaw(crowns: Mapping[int, Mesh], frames: Mapping[int, np.ndarray], cell_mm: float = 0.25) -> Scan:
    """Closed crowns of one jaw, each in its frame, in a gum that is open underneath."""
    gum, bench = gum_under(crowns, frames)
    teeth = [(solid_of(crown.moved(rigid.inverse(bench) @ frames[tooth])), tooth) for tooth, crown in crowns.items()]
    scan = fused([(solid_of(gum), GUM), *teeth], cell_mm)
    scan = only(scan, scan.mesh.vertices[scan.mesh.faces, 2].min(1) > 1.5)
    return Scan(scan.mesh.moved(bench), scan.labels)


def scanned_arch(mouth: Simulated, arch: fdi.Arch, cell_mm: float) -> Scan:
    """One jaw of a simulated mouth, as it starts."""
    frames = {tooth: mouth.start[tooth] for tooth in fdi.along_arch(mouth.start, arch)}
    return scanned_jaw({it: Mesh(mouth.solids[it].vertices, mouth.solids[it].faces) for it in frames}, frames, cell_mm)


def fused(parts: Sequence[Part], cell_mm: float, blur_mm: float = 0.17) -> Scan:
    """The outside of solids, blurred so that crevices close, and meshed anew."""
    originals = [solid.as_original() for solid, _ in parts]
    whole = Manifold.batch_boolean(originals, OpType.Add)
    low, high = np.reshape(whole.bounding_box(), (2, 3)) + np.array([[-1], [1]])
    sides, step = np.ceil((high - low) / cell_mm).astype(int), cell_mm / SUPERSAMPLING
    filled = np.zeros(sides[::-1], np.float32)
    for level in range(SUPERSAMPLING * sides[2]):
        pen = ImageDraw.Draw(image := Image.new("L", tuple(2 * SUPERSAMPLING * sides[:2])))
        outlines = whole.slice(low[2] + (level + 0.5) * step).to_polygons()
        areas = [np.sum(it[:, 0] * np.roll(it[:, 1], -1) - it[:, 1] * np.roll(it[:, 0], -1)) for it in outlines]
        for index in np.argsort(-np.abs(areas)):  # holes run clockwise, and are drawn over what holds them
            pen.polygon((2 * (outlines[index] - low[:2]) / step).ravel().tolist(), fill=255 * int(areas[index] > 0))
        filled[level // SUPERSAMPLING] += np.asarray(image.reduce(2 * SUPERSAMPLING))
    outside = 0.5 - ndimage.gaussian_filter(filled, blur_mm / cell_mm) / (255 * SUPERSAMPLING)
    grid = low + cell_mm * (np.indices(sides[::-1], np.int16).reshape(3, -1)[::-1].T + 0.5)
    vertices, faces = igl.marching_cubes(outside.ravel().astype(float), np.ascontiguousarray(grid), *sides, 1e-6)[:2]
    body = groups(faces[:, [0, 1, 1, 2]].reshape(-1, 2), len(vertices))[faces[:, 0]]
    mesh = part(vertices, faces[body == np.bincount(body).argmax()])

    exact = whole.refine_to_length(0.4)
    surface, label_of = (
        exact.to_mesh64(),
        {it.original_id(): label for it, (_, label) in zip(originals, parts, strict=True)},
    )
    labels = np.repeat([label_of[it] for it in surface.run_original_id], np.diff(surface.run_index).astype(int) // 3)
    return labelled_like(mesh, Scan(mesh_of(exact), labels))


def labelled_like(mesh: Mesh, scan: Scan) -> Scan:
    """Another mesh of the same surface, with the label that is nearest to each triangle's middle."""
    known, wanted = (it.vertices[it.faces].mean(1) for it in (scan.mesh, mesh))
    return Scan(mesh, scan.labels[KDTree(known, balanced_tree=False).query(wanted)[1]])


def only(scan: Scan, faces: np.ndarray) -> Scan:
    return Scan(part(scan.mesh.vertices, scan.mesh.faces[faces]), scan.labels[faces])
