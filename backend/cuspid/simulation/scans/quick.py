"""A simulated jaw in a few hundredths of a second: its parts pass through each other, which no depth map shows."""

from functools import cache

import numpy as np
import trimesh

from cuspid.geometry.parts import joined
from cuspid.segmentation.training import LabelledJaw
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

from .crowns import Habits, Standing, rows_of, varied, waves
from .gum import gum_through

DENTITIONS = 90
BURIED_MM = 1.5  # a tooth is cut off this far under the gum


def quick_jaw(seed: int) -> LabelledJaw:
    random = np.random.default_rng([seed, 12])
    row = rows_of(int(random.integers(DENTITIONS)))[fdi.ARCHES[seed % 2]]
    row, has_tooth = _lived_in(row, random)
    habits = Habits.drawn(random)
    crowns, rings, necks = zip(*(varied(crown, habits, random) for crown in row), strict=True)
    shape = rigid.compose(
        np.diag(random.uniform(0.85, 1.15) * random.uniform([0.94, 0.94, 0.85], [1.06, 1.06, 1.2])), np.zeros(3)
    )
    shape[:3, 3] = -shape[:3, :3] @ np.mean(rings, axis=(0, 1))
    gum = gum_through(rigid.move(shape, np.reshape(rings, (-1, 3))).reshape(len(row), -1, 3), has_tooth, random)

    parts, centres, numbers = [(gum.mesh(), 0)], [np.zeros(3)], []
    fitted = random.choice(["nothing", "attachments", "brackets"], p=[0.75, 0.15, 0.1])
    end = _end_of_scan(rigid.move(shape, np.mean(rings, axis=1))[has_tooth], random)
    for index in np.flatnonzero(has_tooth):
        crown = crowns[index].moved(shape)
        over_gum = crown.vertices[:, 2] - gum.height_at(crown.vertices)
        bare = (over_gum > 0) & (crown.vertices @ end[:3] < end[3]) & ~necks[index]
        if bare.sum() > 20:
            numbers.append(row[index].number)
            centres.append(crown.vertices[bare].mean(0))
            faces = crown.faces[over_gum[crown.faces[:, 0]] > -BURIED_MM]
            is_neck = necks[index][faces].any(1)  # where it shows, it stands for the gum over the root
            parts += [
                (Mesh(crown.vertices, faces[is_neck]), 0),
                (Mesh(crown.vertices, faces[~is_neck]), len(centres) - 1),
            ]
            if fitted == "brackets" or (fitted == "attachments" and random.random() < 0.5):
                parts.append((_bonded(row[index], crown, fitted == "brackets", random), len(centres) - 1))
    parts += [(_debris(random), 0) for _ in range(random.poisson(2) * (random.random() < 0.35))]

    mesh = joined(part for part, _ in parts)
    teeth = np.repeat([tooth for _, tooth in parts], [len(part.faces) for part, _ in parts])
    kept = (mesh.vertices @ end[:3] < end[3])[mesh.faces[:, 0]]
    return LabelledJaw(
        Mesh(mesh.vertices, mesh.faces[kept]), teeth[kept], np.array(centres), numbers, np.array([0.0, 0, 1])
    )


def _lived_in(row: list[Standing], random: np.random.Generator) -> tuple[list[Standing], np.ndarray]:
    """With a third molar or a pad of gum at each end, perhaps with milk molars, and which teeth are there."""
    row = list(row)
    if is_child := random.random() < 0.1:
        row = _with_milk_molars(row, random)

    def behind(last: Standing, before: Standing) -> Standing:
        step = (last.frame - before.frame)[:3, 3]
        shift = random.uniform(8.5, 10.5) * step / np.linalg.norm(step) + (0, 0, random.uniform(-1.5, 2.5))
        return Standing(
            last.tooth + 1,
            last.tooth,
            random.uniform(0.8, 1) * last.vertices,
            rigid.compose(np.eye(3), shift) @ last.frame,
        )

    row = [behind(row[0], row[1]), *row, behind(row[-1], row[-2])]
    has_tooth = random.random(len(row)) > random.choice([0, 0.15, 0.5, 1], p=[0.7, 0.25, 0.035, 0.015])
    has_tooth[[0, -1]] &= random.random(2) < 0.15
    if random.random() < (0.8 if is_child else 0.15):
        has_tooth[[0, 1, -2, -1]] = False
    return row, has_tooth


def _with_milk_molars(row: list[Standing], random: np.random.Generator) -> list[Standing]:
    """They are small first molars, and wider than the premolars that follow them, so the teeth behind stand back."""
    teeth = {crown.tooth: crown for crown in row}
    for molar in [crown for crown in row if fdi.position(crown.tooth) == 6]:
        for place, size in ((5, 0.88), (4, 0.72))[: random.integers(1, 3)]:
            if crown := teeth.get(tooth := molar.tooth - 6 + place):
                vertices = molar.vertices * size * random.normal(1, 0.03, 3)
                wider = np.ptp(vertices[:, 0]) - np.ptp(crown.vertices[:, 0])
                back = rigid.compose(np.eye(3), -fdi.mesial_sign(tooth) * wider / 2 * crown.frame[:3, 0])
                teeth[tooth] = Standing(tooth + 40, molar.tooth, vertices, back @ crown.frame)
                for other in teeth.keys() & range(tooth + 1, molar.tooth + 2):
                    teeth[other] = teeth[other]._replace(frame=back @ back @ teeth[other].frame)
    return list(teeth.values())


def _end_of_scan(teeth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The plane (4,) past which nothing was scanned: behind the teeth, through the last ones, or across the arch."""
    chance = random.random()
    if chance > 0.6 or len(teeth) < 4:
        return np.array([0, 0, 0, 1.0])
    bearing = random.uniform(0, 2 * np.pi) if chance < 0.1 else random.normal(0, 0.08)
    normal = np.array([np.sin(bearing), np.cos(bearing), random.normal(0, 0.2)])
    return np.append(
        normal, np.quantile(teeth @ normal, 0.6) if chance < 0.1 else (teeth @ normal).max() + random.uniform(-2, 10)
    )


def _bonded(tooth: Standing, crown: Mesh, is_bracket: bool, random: np.random.Generator) -> Mesh:
    """A rounded block on the tooth's outer face."""
    aim = (random.normal(0, 0.6), tooth.vertices[:, 1].max(), random.normal(0.5, 0.6))
    seat = crown.vertices[np.square(tooth.vertices - aim).sum(1).argmin()]
    half_sizes = (
        random.uniform([1.4, 1.4, 1.4], [2, 2.4, 2]) if is_bracket else random.uniform([0.9, 0.7, 0.9], [2, 1.3, 2])
    )
    ball = _ball(2)
    block = np.sign(ball.vertices) * np.abs(ball.vertices) ** random.uniform(0.25, 0.8) * half_sizes
    return Mesh(block @ tooth.frame[:3, :3].T + seat, ball.faces)


def _debris(random: np.random.Generator) -> Mesh:
    """A shred of cheek, tongue or glove."""
    ball, bearing = _ball(3), random.uniform(0, 2 * np.pi)
    points = ball.vertices * random.uniform([2, 2, 1], [14, 8, 6]) @ rigid.rotation_of(random.normal(0, 1, 3))
    points += ball.vertices * random.uniform(0, 0.8) * waves(points, 0.5, random)[:, None]
    points += (*random.choice([8, 36]) * np.array([np.cos(bearing), np.sin(bearing)]), random.uniform(-8, 3))
    return Mesh(points, ball.faces[waves(points, 0.25, random)[ball.faces[:, 0]] > random.uniform(-2, 0.5)])


@cache
def _ball(subdivisions: int) -> Mesh:
    ball = trimesh.creation.icosphere(subdivisions)
    return Mesh(np.array(ball.vertices), np.array(ball.faces, np.int32))
