"""Generated crowns, made as odd as patients' are: warped, worn, fissured, pitted and half erupted."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cuspid.crowns import crown_model
from cuspid.geometry.surface import vertex_normals
from cuspid.outputs.jaws import BENCH_IN_JAW
from cuspid.teeth.margin import ANGLES, SECTORS, margin_of
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

from ..cases import simulate

NECK_MM = 4.5
RING = 24  # points on a gum line


class Standing(NamedTuple):
    """A crown in its own frame, and that frame on the bench, where teeth point to +z and the front to -y."""

    number: int
    tooth: int  # whose shape it has
    vertices: np.ndarray
    frame: np.ndarray


class Habits(NamedTuple):
    """What the teeth of one mouth have in common."""

    gum_mm: float  # over the usual gum line
    papilla: float  # the share of its usual height
    wear: float  # each tooth's chance
    warp_mm: float
    relief: float  # how much sharper the cusps are
    fissure_mm: float

    @classmethod
    def drawn(cls, random: np.random.Generator) -> "Habits":
        wear, gum = random.choice([0.05, 0.3, 1.0]), np.clip(random.normal(0, 0.8), -1.6, 1.5)
        return cls(gum, random.uniform(0.3, 1.1), wear, *random.uniform([0, -0.5, 0], [0.33, 1.6, 0.6]))


class Chart(NamedTuple):
    """All generated crowns of a tooth share their triangles, so this is worked out once, on the mean."""

    faces: np.ndarray
    normals: np.ndarray
    neck: np.ndarray  # (V,) 1 on the base, which is drawn out into a neck
    scallop: np.ndarray  # (RING,) the usual gum line's height over its lowest points
    sectors: np.ndarray  # (RING, N) the vertices in each direction
    levels: np.ndarray  # (V,) the height of each over the usual gum line
    bearings: np.ndarray  # (V,) and its direction, counted in points of that line
    smoothing: sparse.csr_array


@cache
def chart_of(tooth: int) -> Chart:
    model = crown_model(tooth, coarse=True)
    mean = Mesh(model.sample(64, seed=0).mean(0).astype(float), model.faces)
    margin, normals, (x, y, z) = margin_of(tooth, mean), vertex_normals(mean), mean.vertices.T
    bearing = np.arctan2(y, x) % (2 * np.pi)
    line = np.interp(bearing, ANGLES, margin.height, period=2 * np.pi)
    neck = ((-normals[:, 2] - 0.45) / 0.5).clip(0, 1) * (z < line)
    sector = np.where(neck > 0.9, -1, np.round(bearing * RING / (2 * np.pi)) % RING)
    sectors = np.array([np.resize(np.flatnonzero(sector == index), 160) for index in range(RING)])
    starts, ends = model.faces.ravel(), np.roll(model.faces, 1, axis=1).ravel()
    smoothing = sparse.csr_array((1 / np.bincount(starts)[starts], (starts, ends)))
    scallop = (margin.height - margin.height.min())[:: SECTORS // RING]
    return Chart(
        model.faces, normals, neck, scallop, sectors, z - NECK_MM * neck - line, bearing * RING / (2 * np.pi), smoothing
    )


@lru_cache(maxsize=128)
def rows_of(dentition_seed: int) -> dict[fdi.Arch, list[Standing]]:
    """Both jaws of a simulated mouth, each in the order of its arch."""
    mouth = simulate(dentition_seed)
    return {
        arch: [
            Standing(tooth, tooth, mouth.solids[tooth].vertices, rigid.inverse(BENCH_IN_JAW[arch]) @ mouth.start[tooth])
            for tooth in fdi.along_arch(mouth.start, arch)
        ]
        for arch in fdi.ARCHES
    }


def varied(crown: Standing, habits: Habits, random: np.random.Generator) -> tuple[Mesh, np.ndarray, np.ndarray]:
    """On the bench: the tooth with a neck, its gum line (RING, 3), and the vertices (V,) that are well under that."""
    chart, points = chart_of(crown.tooth), crown.vertices.copy()
    smooth = points
    for _ in range(10):
        smooth = chart.smoothing @ smooth
    biting = (1.5 * chart.normals[:, 2]).clip(0, 1)
    points += (habits.relief * biting)[:, None] * (points - smooth)
    if not fdi.is_front(crown.tooth):
        points[:, 2] -= habits.fissure_mm * biting * np.exp(-np.square(3 * waves(points, 0.7, random)))
    if random.random() < 0.08:  # a cavity, or a lost filling
        points[:, 2] -= (
            random.uniform(0.5, 2)
            * biting
            * np.exp(-(np.square((points[:, :2] - random.normal(0, 1, 2)) / 2).sum(1) ** 2))
        )
    if random.random() < habits.wear:
        height = points @ (*random.normal(0, 0.13, 2), 1)
        points[:, 2] -= 0.23 * np.logaddexp(0, 4 * (height - height.max() + random.uniform(0.4, 2.4)))
    points[:, 2] -= NECK_MM * chart.neck
    size = random.uniform(0.7, 0.95) if random.random() < 0.06 else random.uniform(0.98, 1.07)
    points = size * points @ (np.eye(3) + random.normal(0, 0.045, (3, 3)))
    points += habits.warp_mm * np.sin(points @ random.normal(0, 0.6, (3, 3)) + random.uniform(0, 7, 3))

    frame = crown.frame @ rigid.from_vector(random.normal(0, [0.1, 0.2, 0.2, 0.06, 0.04, 0.06]))
    if random.random() < 0.05:
        frame = frame @ rigid.from_vector(random.normal(0, [0.7, 2.2, 1.0, 0.2, 0.15, 0.6]))
    wanted = habits.gum_mm + random.normal(0, 0.35) + (habits.papilla - 1) * chart.scallop
    ring = points[chart.sectors[np.arange(RING), np.abs(chart.levels[chart.sectors] - wanted[:, None]).argmin(1)]]
    if random.random() < 0.05:  # half erupted: the gum stays where it was, and closes in
        points[:, 2] -= random.uniform(0.2, 0.65) * (points[:, 2].max() - ring[:, 2].mean())
        ring[:, :2] *= 0.8
    under = chart.levels < np.interp(chart.bearings, np.arange(RING), wanted, period=RING) - 1
    return Mesh(rigid.move(frame, points), chart.faces), rigid.move(frame, ring), under | (chart.neck > 0.9)


def waves(points: np.ndarray, per_mm: float, random: np.random.Generator) -> np.ndarray:
    """A smooth random field (N,) of about unit spread."""
    return np.sin((points @ random.normal(0, per_mm, (3, 4)) + random.uniform(0, 7, 4)).astype(np.float32)).sum(1) / 1.4
