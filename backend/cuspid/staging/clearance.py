"""How deep each pair of teeth may overlap: no more than it does at the start or in the target, plus a tolerance."""

from typing import NamedTuple

import numpy as np

from cuspid.geometry.contact import Contacts, contacts, near_pairs, overlaps_mm
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import Fault, fault

from .problem import StagingProblem

TOLERANCE_MM = 0.05
ACCEPTED_MM = 0.045  # what the planner settles for, leaving room for rounding in files
AIMED_MM = 0.02


class Pairs(NamedTuple):
    """Pairs of solids that may touch."""

    solids: np.ndarray  # (P, 2)
    teeth: np.ndarray  # (P, 2) indices into the problem
    given_mm: np.ndarray  # (P, S) the overlap that is not the plan's doing; infinite once either tooth is extracted

    def only(self, kept: np.ndarray) -> "Pairs":
        return Pairs(*(part[kept] for part in self))


class Clearance:
    """The contacts of a problem. The rule holds twice over: on the meshes as they are, and on completed crowns."""

    def __init__(self, problem: StagingProblem) -> None:
        self.problem = problem
        count = len(problem.teeth)
        completed = [index for index, tooth in enumerate(problem.teeth) if tooth.completed]
        self.solids = [tooth.capped for tooth in problem.teeth] + [problem.teeth[index].solid for index in completed]
        self.tooth = np.array([*range(count), *completed])
        self.is_lower = np.array([fdi.is_lower(tooth) for tooth in problem.numbers])
        self.gone_at = np.array([problem.settings.extract.get(tooth, np.inf) for tooth in problem.numbers])
        self._from_frame = rigid.inverse(problem.start)[self.tooth, None]

        is_capped = np.arange(len(self.solids)) < count
        is_best = ~np.isin(np.arange(len(self.solids)), completed)
        self._compared = np.outer(is_capped, is_capped) | np.outer(is_best, is_best)
        self._compared &= self.tooth[:, None] != self.tooth
        if problem.relation.overlapping:
            self._compared &= self.is_lower[self.tooth, None] == self.is_lower[self.tooth]

        self.ends_mm = np.zeros((len(self.solids), len(self.solids), 2))  # at the start, and in the target
        ends = np.stack([problem.start, problem.end], axis=1)
        self.end_pairs = self.pairs(ends)
        depth = overlaps_mm(self.solids, self.poses(ends), self.end_pairs.solids)
        depth[np.isfinite(self.gone_at[self.end_pairs.teeth]).any(1), 1] = 0
        self.ends_mm[tuple(self.end_pairs.solids.T)] = depth

    def across(self, pairs: Pairs) -> np.ndarray:
        """Which pairs (P,) have a tooth in each jaw."""
        return self.is_lower[pairs.teeth].sum(1) == 1

    def is_estimate(self, pairs: Pairs) -> np.ndarray:
        """Which pairs (P,) hold a completed crown."""
        return pairs.solids.max(1, initial=0) >= len(self.problem.teeth)

    def opened(self, frames: np.ndarray, bite: np.ndarray) -> np.ndarray:
        """Frames (T, S, 4, 4) with the lower jaw moved by `bite` (S, 4, 4)."""
        return np.where(self.is_lower[:, None, None, None], bite @ frames, frames)

    def poses(self, frames: np.ndarray) -> np.ndarray:
        """Each solid's poses, from each tooth's frames (T, S, 4, 4)."""
        return frames[self.tooth] @ self._from_frame

    def pairs(self, frames: np.ndarray, gap_mm: float = 0.0, among: np.ndarray | None = None) -> Pairs:
        """The pairs that may come within `gap_mm`, of all the teeth or of those `among`."""
        own = np.flatnonzero(np.isin(self.tooth, among)) if among is not None else np.arange(len(self.solids))
        solids = own[near_pairs([self.solids[index] for index in own], self.poses(frames)[own], gap_mm)]
        solids = solids[self._compared[tuple(solids.T)]]
        teeth = self.tooth[solids]
        present = np.arange(frames.shape[1]) < self.gone_at[teeth].min(1, keepdims=True)
        return Pairs(solids, teeth, np.where(present, self.ends_mm[tuple(solids.T)].max(1, keepdims=True), np.inf))

    def contacts(
        self, frames: np.ndarray, pairs: Pairs, added_mm: float | np.ndarray, exact: bool | np.ndarray = False
    ) -> Contacts:
        """Contacts that add more than `added_mm` to the given overlap, with that addition as their depth."""
        found = contacts(self.solids, self.poses(frames), pairs.solids, pairs.given_mm + added_mm, exact=exact)
        return found._replace(depth_mm=found.depth_mm - pairs.given_mm[found.pair, found.stage])

    def added_mm(self, frames: np.ndarray, pairs: Pairs, floor_mm: float = 0.0) -> np.ndarray:
        """The exact overlap (P, S) beyond what is given, or `floor_mm` where it is less."""
        depth = overlaps_mm(self.solids, self.poses(frames), pairs.solids, pairs.given_mm + floor_mm)
        return np.subtract(depth, pairs.given_mm, out=np.full(depth.shape, floor_mm), where=np.isfinite(depth))

    def numbers(self, pairs: Pairs) -> list[tuple[int, int]]:
        return list(map(tuple, np.sort(np.array(self.problem.numbers)[pairs.teeth], axis=1).tolist()))

    def overlaps(self, pairs: Pairs, added_mm: np.ndarray, over_mm: float) -> list[Fault]:
        """Each pair of teeth that passes `over_mm`, at its worst stage, the deepest first."""
        worst: dict[tuple[int, int], Fault] = {}
        for teeth, row in sorted(zip(self.numbers(pairs), added_mm, strict=True), key=lambda it: -it[1].max()):
            if row.max() > over_mm:
                text = f"{fdi.listed(teeth)} overlap by {row.max():.2f} mm at stage {row.argmax()}"
                worst.setdefault(teeth, fault("overlap", teeth, text, int(row.argmax())))
        return list(worst.values())
