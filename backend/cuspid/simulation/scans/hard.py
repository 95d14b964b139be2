"""Hard jaws to test the segmenter on. They share no gum, damage or dentition with those that it learns from."""

import igl
import numpy as np
from manifold3d import Manifold

from cuspid.geometry.sampling import unit
from cuspid.geometry.surface import vertex_normals
from cuspid.intake.scan import GUM, Scan
from cuspid.outputs.booleans import solid_of
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

from ..cases import simulate
from ..damage import noisy
from .whole import Part, fused, gum_under, labelled_like, only

FIRST_DENTITION = 2_000_000
CHANCES = {
    "crowded": 0.6, "gaps": 0.4, "worn": 0.35, "short": 0.3, "erupting": 0.3, "wisdom": 0.25, "milk": 0.12,
    "attachments": 0.2, "brackets": 0.12, "base": 0.4, "debris": 0.35, "holes": 0.4, "partial": 0.12, "coarse": 0.6,
}  # fmt: skip


def hard_jaw(seed: int) -> tuple[Scan, set[str]]:
    """A jaw in a random pose with its true labels, and which of CHANCES it has."""
    random = np.random.default_rng([seed, 7])
    traits = {name for name, chance in CHANCES.items() if random.random() < chance}
    crowns, frames = _teeth(seed, traits, random)
    gum, bench = gum_under(crowns, frames)
    frames = {tooth: rigid.inverse(bench) @ frame for tooth, frame in frames.items()}
    parts = [(solid_of(gum), GUM), *_standing(crowns, frames, traits, random), *_surroundings(gum, traits, random)]
    scan = _as_delivered(fused(parts, 0.3, random.uniform(0.17, 0.3)), traits, random)
    pose = rigid.compose(rigid.rotation_of(random.normal(0, 3, 3)), random.uniform(-100, 100, 3))
    faces = scan.mesh.faces[:, :: random.choice([1, -1])]
    return Scan(Mesh(rigid.move(pose, scan.mesh.vertices), faces), scan.labels), traits


def _teeth(seed: int, traits: set[str], random: np.random.Generator) -> tuple[dict[int, Mesh], dict[int, np.ndarray]]:
    mouth = simulate(FIRST_DENTITION + seed, 0, ("crowding", "rotations") if "crowded" in traits else None)
    frames = {tooth: mouth.start[tooth] for tooth in fdi.along_arch(mouth.start, fdi.ARCHES[seed % 2])}
    crowns = {tooth: noisy(Mesh(mouth.solids[tooth].vertices, mouth.solids[tooth].faces), random) for tooth in frames}
    for last in [tooth for tooth in frames if fdi.position(tooth) == 7 and tooth - 1 in frames]:
        if "milk" in traits:  # a child, with a milk molar where the second premolar will be
            del frames[last], crowns[last]
            if last - 2 in frames:
                milk = crowns[last + 38] = Mesh(0.88 * crowns[last - 1].vertices, crowns[last - 1].faces)
                wider = np.ptp(milk.vertices[:, 0]) - np.ptp(crowns.pop(last - 2).vertices[:, 0])
                back = rigid.compose(np.eye(3), wider / 2 * unit((frames[last - 1] - frames[last - 2])[:3, 3]))
                frames[last + 38], frames[last - 1] = back @ frames.pop(last - 2), back @ back @ frames[last - 1]
        elif "wisdom" in traits:
            frames[last + 1] = frames[last] @ rigid.from_vector(random.normal(0, [0, 0.7, 0.7, 0.15, 0.15, 0.15]))
            frames[last + 1][:3, 3] += 0.9 * (frames[last] - frames[last - 1])[:3, 3]
            crowns[last + 1] = noisy(Mesh(0.9 * crowns[last].vertices, crowns[last].faces), random)
    for lost in random.choice(list(crowns), random.integers(1, 4) * ("gaps" in traits), replace=False):
        del crowns[lost]
    return crowns, frames


def _standing(
    crowns: dict[int, Mesh], frames: dict[int, np.ndarray], traits: set[str], random: np.random.Generator
) -> list[Part]:
    """The gum was grown for whole crowns, so these stand too deep in it, or are ground down."""
    parts = []
    erupting = random.choice(list(crowns), 2 * ("erupting" in traits))
    sunk_mm, worn_mm = random.uniform(0.6, 1.5) * ("short" in traits), random.uniform(0.8, 2) * ("worn" in traits)
    for tooth, crown in crowns.items():
        solid, (_, cheek, top) = solid_of(crown), crown.vertices.max(0)
        if worn_mm:
            solid = solid.trim_by_plane((*random.normal(0, 0.1, 2), -1), worn_mm * random.uniform(0.7, 1.2) - top)
        if "brackets" in traits:
            wings = Manifold.cube((3.2, 3.4, 3.2), True) - Manifold.cube((5, 2, 0.7), True).translate((0, 1.6, 0))
            solid += wings.translate((0, cheek - 0.2, 0.3))
        elif "attachments" in traits and random.random() < 0.5:
            solid += Manifold.cube(random.permutation([2, 3.5, 2.4]), True).translate((0, cheek - 0.4, 0.3))
        deep_mm = random.uniform(1.5, 3) if tooth in erupting and not worn_mm else sunk_mm
        parts.append((solid.translate((0, 0, -deep_mm)).transform(frames[tooth][:3]), tooth))
    return parts


def _surroundings(gum: Mesh, traits: set[str], random: np.random.Generator) -> list[Part]:
    parts = []
    if "base" in traits:
        height = random.uniform(4, 25)
        outline = solid_of(gum).project().hull().offset(random.uniform(0.5, 5))
        parts.append(outline.extrude(height).translate((0, 0, random.uniform(1, 5) - height)))
    for _ in range(random.integers(2, 6) * ("debris" in traits)):
        lump = Manifold.sphere(1, 24).scale(random.uniform([2, 1, 1.5], [9, 3, 5])).rotate(random.uniform(0, 90, 3))
        parts.append(lump.translate(random.choice(gum.vertices[np.abs(gum.vertices[:, 2] - 2.5) < 1])))
    return [(solid, GUM) for solid in parts]


def _as_delivered(scan: Scan, traits: set[str], random: np.random.Generator) -> Scan:
    points = scan.mesh.vertices
    # Soft tissue is lumpy, and the whole jaw is a little bent.
    is_gum = np.bincount(scan.mesh.faces[scan.labels != GUM].ravel(), minlength=len(points)) == 0
    lumps = np.sin(points @ random.normal(0, 0.9, (3, 8)) + random.uniform(0, 7, 8)).sum(1) * random.uniform(0, 0.05)
    points = points + vertex_normals(scan.mesh) * (lumps * is_gum + random.normal(0, 0.015, len(points)))[:, None]
    points += 0.5 * np.sin(points @ random.normal(0, 0.12, (3, 3)) + random.uniform(0, 7, 3))
    scan = Scan(Mesh(random.uniform(0.92, 1.08) * points, scan.mesh.faces), scan.labels)
    if "coarse" in traits:
        count = int(random.uniform(12_000, 30_000))
        scan = labelled_like(Mesh(*igl.qslim(scan.mesh.vertices, scan.mesh.faces.astype(np.int32), count)[:2]), scan)
    middles = scan.mesh.vertices[scan.mesh.faces].mean(1)
    kept = (middles[:, 2] > random.uniform(1, 4)) | ("base" in traits)
    for hole in random.choice(middles, random.integers(3, 12) * ("holes" in traits)):
        kept &= np.linalg.norm(middles - hole, axis=1) > random.uniform(0.5, 2)
    if "partial" in traits:  # one side, up to the far central incisor or beyond
        kept &= (middles[:, 0] - middles[:, 0].mean()) * random.choice([-1, 1]) < random.uniform(4, 12)
    return only(scan, kept)
