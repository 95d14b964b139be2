"""Where solids touch or overlap, at many stages at once. Overlap is the depth of a vertex of one inside the other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuspid_shared import rigid

from .compiled import THREADS, inlined_kernel, kernel, on_all_cores, tight_kernel
from .distance import (
    Field,
    box_distance_squared,
    dot,
    from_cell,
    minus,
    moved,
    rough_bound,
    row,
    signed_distance,
    signed_distance_below,
)
from .solid import Solid
from .tree import END, FIRST, MAX_DEPTH, SECOND_CHILD, Tree

PATCH_MM = 1.2  # optimizers get the deepest vertex of every patch of about this radius
DETAIL_MM = 0.3  # clusters this small, which only fine meshes have, are worth a second look before they are opened
SLOPE = 0.25  # near a contact two surfaces are nearly parallel, and a quick search counts on that


class Contacts(NamedTuple):
    """One row a contact. Moving `first` by v at `point`, relative to `second`, lessens the depth by normal · v."""

    pair: np.ndarray  # (C,) a row of the pairs asked for
    stage: np.ndarray  # (C,)
    point: np.ndarray  # (C, 3)
    normal: np.ndarray  # (C, 3), out of the pair's second solid
    depth_mm: np.ndarray  # (C,), negative for a gap

    def only(self, kept: np.ndarray) -> "Contacts":
        return Contacts(*(part[kept] for part in self))

    def slopes(self, frames: np.ndarray) -> np.ndarray:
        """How each depth grows (C, 2, 6) as either solid shifts and turns in its entry of `frames` (C, 2, 4, 4)."""
        axes, inward = frames[..., :3, :3], self.normal[:, None] * np.array([[-1.0], [1.0]])
        slopes = rigid_slopes(self.point[:, None] - frames[..., :3, 3], inward)
        return (slopes.reshape(-1, 2, 2, 3) @ axes).reshape(-1, 2, 6)


def rigid_slopes(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """How far (..., 6) points (..., 3) go along `directions` with a small shift, and a small turn about the origin."""
    return np.concatenate([directions, np.cross(points, directions)], axis=-1)


def contacts(
    solids: Sequence[Solid],
    poses: np.ndarray,
    pairs: np.ndarray,
    deeper_than_mm: float | np.ndarray = 0.0,
    *,
    exact: bool | np.ndarray = False,
    patch_mm: float = PATCH_MM,
) -> Contacts:
    """The deepest vertex of each patch, in both directions, for `pairs` (P, 2) of solids at `poses` (T, S, 4, 4).

    `deeper_than_mm` broadcasts to (P, S): a negative value also finds gaps up to that width, and infinity skips a
    stage. Depths and normals are always exact. Without `exact`, which broadcasts to (P,), a grid chooses the vertices,
    several times faster, and may pass over one that is a few hundredths of a millimetre deeper.
    """
    pairs = np.asarray(pairs, int).reshape(-1, 2)
    frames = poses @ np.array([solid.frame for solid in solids])[:, None]
    moving, fixed = np.vstack([pairs, pairs[:, ::-1]]).T
    relative = rigid.inverse(frames)[fixed] @ frames[moving]
    within = -np.tile(np.broadcast_to(deeper_than_mm, (len(pairs), poses.shape[1])), (2, 1)).astype(float)

    exactly = np.tile(np.broadcast_to(exact, len(pairs)), 2).tolist()

    def search(share: range) -> list[np.ndarray]:
        found = []
        for way in share:
            one, other = solids[moving[way]], solids[fixed[way]]
            found.append(
                _search(one.field, one.clusters, other.field, relative[way], within[way], patch_mm, exactly[way], way)
            )
        return found

    # Threads pay only where the kernels outlast the handing over of the interpreter.
    threads = THREADS if all(exactly) or not all(solid.searched for solid in solids) else 1
    shares = on_all_cores(search, [range(thread, len(moving), threads) for thread in range(threads)])
    for solid in solids:
        solid.searched = True
    rows = np.concatenate([np.empty((0, 9)), *(shares[way % threads][way // threads] for way in range(len(moving)))])
    way, stage = rows[:, 0].astype(int), rows[:, 1].astype(int)
    frame = frames[fixed[way], stage]
    point = np.einsum("cij,cj->ci", frame[:, :3, :3], rows[:, 3:6]) + frame[:, :3, 3]
    normal = np.einsum("cij,cj->ci", frame[:, :3, :3], rows[:, 6:9]) * np.where(way < len(pairs), 1, -1)[:, None]
    return Contacts(way % max(len(pairs), 1), stage, point, normal, -rows[:, 2])


def overlaps_mm(
    solids: Sequence[Solid],
    poses: np.ndarray,
    pairs: np.ndarray,
    floor_mm: float | np.ndarray = 0.0,
    *,
    exact: bool = True,
) -> np.ndarray:
    """The overlap (P, S) of each pair at each stage, or `floor_mm` where it is less. A negative floor measures gaps."""
    found = contacts(solids, poses, pairs, floor_mm, exact=exact, patch_mm=np.inf)
    depth = np.broadcast_to(floor_mm, (len(pairs), poses.shape[1])).astype(float)
    np.maximum.at(depth, (found.pair, found.stage), found.depth_mm)
    return depth


def overlap_mm(a: Solid, b: Solid, poses_a: np.ndarray, poses_b: np.ndarray, floor_mm: float = 0.0) -> np.ndarray:
    """`overlaps_mm` for one pair, whose poses (..., 4, 4) broadcast."""
    poses = np.array(np.broadcast_arrays(poses_a, poses_b))
    return overlaps_mm([a, b], poses.reshape(2, -1, 4, 4), np.array([[0, 1]]), floor_mm).reshape(poses.shape[1:-2])


def near_pairs(solids: Sequence[Solid], poses: np.ndarray, gap_mm: float = 0.0) -> np.ndarray:
    """The pairs (P, 2), lower index first, that may come within `gap_mm` at some stage of `poses` (T, S, 4, 4)."""
    frames = poses @ np.array([solid.frame for solid in solids])[:, None]
    boxes = np.array([solid.box for solid in solids])
    centred = frames @ rigid.compose(np.eye(3), boxes.mean(1))[:, None]
    return np.argwhere(_boxes_meet(centred, (boxes[:, 1] - boxes[:, 0]) / 2, gap_mm))


@kernel
def _boxes_meet(frames: np.ndarray, halves: np.ndarray, gap_mm: float) -> np.ndarray:
    meet = np.zeros((len(frames), len(frames)), np.bool_)
    for a in range(len(frames)):
        for b in range(a + 1, len(frames)):
            for stage in range(frames.shape[1]):
                if max(_box_gap(frames, halves, a, b, stage), _box_gap(frames, halves, b, a, stage)) <= gap_mm:
                    meet[a, b] = True
                    break
    return meet


@inlined_kernel
def _box_gap(frames: np.ndarray, halves: np.ndarray, a: int, b: int, stage: int) -> float:
    """The most by which a side of one box separates it from the other."""
    one, other, gap = frames[a, stage].T, frames[b, stage].T, -np.inf
    for side in range(3):
        along = abs(dot(row(one, side), minus(row(other, 3), row(one, 3)))) - halves[a, side]
        for edge in range(3):
            along -= abs(dot(row(one, side), row(other, edge))) * halves[b, edge]
        gap = max(gap, along)
    return gap


@kernel
def _search(
    own: Field,
    clusters: Tree,
    other: Field,
    relative: np.ndarray,
    within_mm: np.ndarray,
    patch_mm: float,
    exact: bool,
    label: int,
) -> np.ndarray:
    """Rows of label, stage, signed distance, point and normal, in the other solid's frame."""
    stacks = np.empty((2, MAX_DEPTH), np.int32)
    rows, count = np.empty((64, 9)), 0
    for stage in range(len(relative)):
        pose, within = relative[stage], within_mm[stage]
        while True:
            end = _patches(own.vertices, clusters, other, pose, within, patch_mm, exact, stacks, rows, count)
            if end <= len(rows):
                break
            rows = np.concatenate((rows, np.empty((end, 9))))
        for index in range(count, end):
            rows[index, 0], rows[index, 1] = label, stage
        count = end
    return rows[:count]


@tight_kernel
def _patches(
    vertices: np.ndarray,
    clusters: Tree,
    other: Field,
    relative: np.ndarray,
    within_mm: float,
    patch_mm: float,
    exact: bool,
    stacks: np.ndarray,
    rows: np.ndarray,
    count: int,
) -> int:
    """Branch and bound over the vertex clusters at one stage. Appends to `rows` what fits, and counts all."""
    members, links, boxes = clusters
    waiting, stack = stacks[0], stacks[1]
    waiting[0], top = 0, int(within_mm > -np.inf)
    patch_top, least, deepest = -1, within_mm, (0.0, 0.0, 0.0)
    while top:
        top -= 1
        node = waiting[top]
        high = boxes[node, 3], boxes[node, 4], boxes[node, 5]
        half = (high[0] - boxes[node, 0]) / 2, (high[1] - boxes[node, 1]) / 2, (high[2] - boxes[node, 2]) / 2
        centre, radius = moved(relative, minus(high, half)), np.sqrt(dot(half, half))
        if patch_top < 0 and (radius <= patch_mm or not links[node, SECOND_CHILD]):
            patch_top = top
        may_reach = box_distance_squared(other.triangles.boxes, 0, centre) <= (radius + max(least, 0.0)) ** 2
        may_reach = may_reach and rough_bound(other, centre, radius, stack) - radius < least
        if may_reach and radius < DETAIL_MM:
            may_reach = from_cell(other, centre, exact, stack) - radius * (1 if exact else SLOPE) < least
        if may_reach:
            if links[node, SECOND_CHILD]:
                waiting[top], waiting[top + 1] = links[node, SECOND_CHILD], node + 1
                top += 2
                continue
            for member in range(links[node, FIRST], links[node, END]):
                point = moved(relative, row(vertices, members[member, 0]))
                if rough_bound(other, point, 0.0, stack) >= least:
                    continue
                distance = from_cell(other, point, exact, stack)
                if exact and distance < least:
                    distance = signed_distance_below(other, point, least, stack)
                if distance < least:
                    least, deepest = distance, point
        if top == patch_top:
            if least < within_mm:
                if count < len(rows):
                    distance, normal = signed_distance(other, deepest, stack)
                    for column, value in enumerate((distance, *deepest, *normal)):
                        rows[count, 2 + column] = value
                count += 1
            patch_top, least = -1, within_mm
    return count
