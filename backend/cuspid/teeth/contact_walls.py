"""Neighbours' completed walls, made to agree: real teeth touch, and do not overlap.

Each wall is first estimated from its own crown. Where two then run into each other, both draw back by a broad, shallow
dent that fades out toward the scanned surface, so that they stay round and what was seen stays as it is.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from cuspid.geometry.contact import Contacts, contacts, near_pairs, overlaps_mm
from cuspid.geometry.solid import Solid
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh

from .tooth import Tooth, key_of
from .walls import covariance

ROUNDS = 8
SETTLED_MM = 0.02
PATCH_MM = 0.5
MOST_RETREAT_MM = 0.7  # no estimate is so far off: teeth that overlap by more were placed so
LEAST_FREEDOM = 0.02  # even where it was seen, a completed crown is only a coarse copy of the scan


def with_agreeing_walls(teeth: dict[int, Tooth]) -> dict[int, Tooth]:
    """The teeth of a case, with each arch's walls drawn back until they overlap no more than the scan itself does."""
    agreed = dict(teeth)
    for arch in fdi.ARCHES:
        row = {number: teeth[number] for number in fdi.along_arch(teeth, arch)}
        key, walled = key_of(row), {number: tooth for number, tooth in row.items() if tooth.walls}
        if any(tooth.derived.get("agreed", (None,))[0] != key for tooth in walled.values()):
            for tooth, solid in zip(row.values(), _parted(list(row.values())), strict=True):
                if tooth.walls:
                    tooth.derived["agreed"] = key, replace(tooth, completed=solid)
        agreed |= {number: tooth.derived["agreed"][1] for number, tooth in walled.items()}
    return agreed


def with_lone_walls(teeth: dict[int, Tooth]) -> dict[int, Tooth]:
    """The teeth with the walls that each one's own crown suggests."""
    return {n: replace(tooth, completed=tooth.walls.crown) if tooth.walls else tooth for n, tooth in teeth.items()}


def _parted(row: list[Tooth]) -> list[Solid]:
    solids = [tooth.walls.crown if tooth.walls else tooth.capped for tooth in row]
    still = np.broadcast_to(np.eye(4), (len(row), 1, 4, 4))
    pairs = near_pairs(solids, still)
    pairs = pairs[np.array([bool(row[a].walls or row[b].walls) for a, b in pairs], bool)]
    scanned_mm = overlaps_mm([tooth.capped for tooth in row], still, pairs)
    for _ in range(ROUNDS):
        found = contacts(solids, still, pairs, scanned_mm + SETTLED_MM, exact=True, patch_mm=PATCH_MM)
        found = found._replace(depth_mm=found.depth_mm - scanned_mm[found.pair, 0])
        shifts: dict[int, np.ndarray] = {}
        for pair in np.unique(found.pair):
            for index, shift in _retreats(row, solids, pairs[pair], found.only(found.pair == pair)).items():
                shifts[index] = shifts.get(index, 0) + shift
        if not shifts:
            break
        for index, shift in shifts.items():
            solids[index] = _shifted(row[index], solids[index], shift)
    return solids


def _retreats(row: list[Tooth], solids: list[Solid], pair: np.ndarray, found: Contacts) -> dict[int, np.ndarray]:
    """Shifts (V, 3) of both teeth's vertices. At each contact, the wall that is farther from its scan gives more."""
    # The normals alone can point any way where two ragged edges interlock.
    between = (row[pair[0]].frame - row[pair[1]].frame)[:3, 3]
    apart = np.average(found.normal, axis=0, weights=found.depth_mm) + 1.1 * between / (np.linalg.norm(between) + 1e-9)
    apart /= np.linalg.norm(apart)
    needed_mm = found.depth_mm / np.maximum(found.normal @ apart, 0.7)
    freedoms = {index: walls.freedom + LEAST_FREEDOM for index in pair if (walls := row[index].walls)}
    there = {i: own[cdist(found.point, solids[i].vertices, "sqeuclidean").argmin(1)] for i, own in freedoms.items()}
    together = sum(there.values())
    shifts = {}
    for index, freedom in freedoms.items():
        dents = covariance(solids[index].vertices, found.point) * needed_mm
        dents *= np.minimum(freedom[:, None], there[index]) / together
        shifts[index] = np.outer(dents.max(1), apart if index == pair[0] else -apart)
    return shifts


def _shifted(tooth: Tooth, solid: Solid, shift: np.ndarray) -> Solid:
    assert tooth.walls
    retreat = solid.vertices + shift - tooth.walls.crown.vertices
    retreat /= np.maximum(np.linalg.norm(retreat, axis=1, keepdims=True) / MOST_RETREAT_MM, 1)
    return Solid(Mesh(tooth.walls.crown.vertices + retreat, solid.faces), solid.frame, is_closed=True)
