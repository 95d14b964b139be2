"""Seating crowns among teeth: the least unlikely change of pose, size and code that meets the contacts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import nnls

from cuspid.anatomy.fitting import Fit
from cuspid.geometry.contact import Contacts, contacts
from cuspid.geometry.solid import Solid
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

from .prior import CrownPrior

TOLERANCE_MM = 0.004
GIVE_MM = 0.002  # contacts are springs this stiff, so that an impossible gap still has a best answer
WATCHED_MM = 0.35  # nearer than this, a surface may be met within one step
REACH_MM = 2.5  # how far a neighbour is looked for, to touch it
LONGEST_STEP_MM = 0.5
CROWN_RADIUS_MM = 4.0
ROUNDS = 14


@dataclass(frozen=True, eq=False)
class Body:
    """A crown to seat. Its `mesh` (at the expected code, unscaled) moves by `motions` (C, V, 3); C may be zero."""

    tooth: int
    mesh: Mesh
    motions: np.ndarray
    prior: CrownPrior
    fit: Fit
    touches: tuple[int, ...] = ()  # the teeth that it must reach
    largest_scale: np.ndarray | float = np.inf

    @classmethod
    def solid(cls, tooth: int, mesh: Mesh, prior: CrownPrior, **options: Any) -> "Body":
        """A crown that can only be moved and stretched, starting where it is expected."""
        fit, motions = replace(prior.fit, code=np.empty(0)), np.empty((0, *mesh.vertices.shape))
        return cls(tooth, mesh, motions, CrownPrior(fit, prior.spread[:9]), fit, **options)

    def vertices(self) -> np.ndarray:
        moved = np.tensordot(self.fit.code - self.prior.fit.code, self.motions, 1)
        return (self.mesh.vertices + moved) * self.fit.scale

    def deviations(self) -> np.ndarray:
        """From what is expected, in standard deviations."""
        now, usual = self.fit, self.prior.fit
        parts = rigid.between(usual.pose, now.pose), np.log(now.scale / usual.scale), now.code - usual.code
        return np.concatenate(parts) / self.prior.spread


@dataclass(frozen=True, eq=False)
class Obstacle:
    tooth: int
    solid: Solid
    pose: np.ndarray


@dataclass(frozen=True, eq=False)
class Seated:
    bodies: list[Body]
    depths_mm: dict[tuple[int, int], float]  # of a crown in each tooth near it, negative for a gap
    excess_mm: float  # the most by which any of them is deeper than allowed


def seat(bodies: list[Body], obstacles: Sequence[Obstacle], contact_mm: float, clearance_mm: float) -> Seated:
    """Crowns may reach `contact_mm` into teeth of their own arch, and stay `clearance_mm` from the other arch's."""
    numbers = [body.tooth for body in bodies] + [obstacle.tooth for obstacle in obstacles]
    pairs = np.array([pair for pair in combinations(range(len(numbers)), 2) if pair[0] < len(bodies)], int).reshape(
        -1, 2
    )
    teeth = [(numbers[a], numbers[b]) for a, b in pairs]
    allowed = np.array([contact_mm if fdi.arch_of(a) == fdi.arch_of(b) else -clearance_mm for a, b in teeth])
    touching = {pair for pair, (a, _) in zip(teeth, pairs, strict=True) if pair[1] in bodies[a].touches}
    watched = dict.fromkeys(touching, REACH_MM)
    for round_ in range(ROUNDS + 1):
        shapes = [Solid(Mesh(body.vertices(), body.mesh.faces), np.eye(4), is_closed=True) for body in bodies]
        solids = shapes + [obstacle.solid for obstacle in obstacles]
        poses = np.array([body.fit.pose for body in bodies] + [obstacle.pose for obstacle in obstacles])[:, None]
        floor = allowed - [watched.get(pair, WATCHED_MM) for pair in teeth]
        found = contacts(solids, poses, pairs, floor[:, None], exact=True)
        excess = found.depth_mm - allowed[found.pair]
        deepest = {teeth[found.pair[row]]: row for row in np.argsort(excess)}
        reaching = [deepest[pair] for pair in touching & deepest.keys()]
        watched |= {teeth[found.pair[row]]: WATCHED_MM - min(excess[row], 0) for row in reaching}
        if round_ == ROUNDS or max(excess.max(initial=0), -excess[reaching].min(initial=0)) < TOLERANCE_MM:
            break
        lessening = _lessening(bodies, shapes, pairs, found)
        rows, needs = np.vstack([lessening, -lessening[reaching]]), np.concatenate([excess, -excess[reaching]])
        # Late rounds only meet the contacts: seeking a likelier seat as well could hop between two for ever.
        bodies = _stepped(bodies, rows, needs, pull=float(round_ < ROUNDS // 2))
    return Seated(bodies, {pair: found.depth_mm[row] for pair, row in deepest.items()}, excess.max(initial=0))


def _lessening(bodies: list[Body], shapes: list[Solid], pairs: np.ndarray, found: Contacts) -> np.ndarray:
    """How much each contact's depth falls (contacts, unknowns) for a standard deviation of each unknown."""
    blocks = []
    for index, (body, shape) in enumerate(zip(bodies, shapes, strict=True)):
        slopes = found.slopes(np.broadcast_to(body.fit.pose, (len(found.pair), 2, 4, 4)))
        by_pose = -np.einsum("cs,csi->ci", pairs[found.pair] == index, slopes)
        points, away = rigid.move(rigid.inverse(body.fit.pose), found.point), by_pose[:, :3]
        nearest = np.zeros(len(points), int)
        if len(body.motions):
            nearest = (np.sum(shape.vertices**2, axis=1) - 2 * points @ shape.vertices.T).argmin(1)
        by_code = np.einsum("kci,ci->ck", body.motions[:, nearest] * body.fit.scale, away)
        blocks.append(np.hstack([by_pose, points * away, by_code]) * body.prior.spread)
    return np.hstack(blocks)


def _stepped(bodies: list[Body], rows: np.ndarray, needs_mm: np.ndarray, pull: float) -> list[Body]:
    """One step of sequential quadratic programming, for `rows` @ step >= `needs_mm`."""
    now = pull * np.concatenate([body.deviations() for body in bodies])
    starts = np.cumsum([0, *(len(body.prior.spread) for body in bodies)])
    for body, start in zip(bodies, starts, strict=False):
        if np.isfinite(body.largest_scale).all():
            shrinking = -np.eye(3, len(now), start + 6) * body.prior.spread[6:9, None]
            rows = np.vstack([rows, 10 * shrinking])
            needs_mm = np.concatenate([needs_mm, 10 * np.log(body.fit.scale / body.largest_scale)])
    step = _shortest(rows, needs_mm + rows @ now) - now
    steps = [own * body.prior.spread for own, body in zip(np.split(step, starts[1:-1]), bodies, strict=True)]
    longest_mm = max(float(np.linalg.norm(own[:3]) + CROWN_RADIUS_MM * np.linalg.norm(own[3:9])) for own in steps)
    share = LONGEST_STEP_MM / max(longest_mm, LONGEST_STEP_MM)
    moved = [(body, body.fit.stepped(share * own)) for body, own in zip(bodies, steps, strict=True)]
    return [replace(body, fit=replace(fit, scale=fit.scale.clip(max=body.largest_scale))) for body, fit in moved]


def _shortest(rows: np.ndarray, needs: np.ndarray) -> np.ndarray:
    """The shortest x with rows @ x >= needs, give or take, by Lawson and Hanson's least-distance programming."""
    matrix = np.vstack([rows.T, GIVE_MM * np.eye(len(rows)), needs])
    aim = np.eye(1, len(matrix), len(matrix) - 1)[0]
    residual = matrix @ nnls(matrix, aim, maxiter=30 * len(rows))[0] - aim
    return -residual[: rows.shape[1]] / residual[-1]
