"""Opening the lower jaw about its hinge, as little and as smoothly as lets the teeth pass each other."""

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid_shared import rigid

from .clearance import ACCEPTED_MM, Clearance

MOST_OPENING_MM = 6.0
HINGE_MM = np.array([0.0, 30.0, -75.0])  # in the lower jaw's coordinates: above and behind the arch
EASE_STAGES = 5  # over which the jaw opens toward a stage that needs it, and closes again
AIMED_MM = 0.035
MOST_ROUNDS = 60


class Hinge:
    """Openings are measured at the point of the lower teeth that moves farthest."""

    def __init__(self, clearance: Clearance) -> None:
        self.clearance = clearance
        lower = [clearance.problem.teeth[index] for index in clearance.problem.arches["lower"]]
        jaw = jaw_frame({tooth.fdi: tooth.frame for tooth in lower})
        self.axis, self.centre = jaw[:3, 0], rigid.move(jaw, HINGE_MM[None])[0]
        corners = np.indices((2, 2, 2)).reshape(3, -1).T
        boxes = np.vstack([rigid.move(tooth.frame, tooth.capped.box[corners, range(3)]) for tooth in lower])
        self.reach_mm = np.linalg.norm(np.cross(boxes - self.centre, self.axis), axis=1).max()

    def motions(self, opening_mm: np.ndarray) -> np.ndarray:
        """The lower jaw's motions (S + 1, 4, 4)."""
        rotation = rigid.rotation_of(opening_mm[:, None] / self.reach_mm * self.axis)
        return rigid.compose(rotation, self.centre - rotation @ self.centre)

    def least_opening(self, frames: np.ndarray) -> tuple[np.ndarray, bool]:
        """The opening (S + 1,) that clears the bite, and whether it does so within the most that is allowed."""
        needed = np.zeros(frames.shape[1])
        opening, unchecked, exact = needed, np.ones(len(needed), bool), False
        for _ in range(MOST_ROUNDS):
            more = self._further_opening(frames, opening, unchecked, exact)
            more[needed >= MOST_OPENING_MM] = 0
            if not more.any():
                if exact:
                    return opening, bool(needed.max() < MOST_OPENING_MM)
                exact, unchecked = True, np.ones(len(needed), bool)
                continue
            needed = np.where(more > 0, np.minimum(opening + more, MOST_OPENING_MM), needed)
            # A stage that was clear is checked again when it is opened further: the jaw also swings backward.
            wider = eased(needed)
            opening, unchecked = wider, wider != opening
        return opening, False

    def _further_opening(self, frames: np.ndarray, opening: np.ndarray, stages: np.ndarray, exact: bool) -> np.ndarray:
        """One cautious Newton step at each of the `stages` (a mask) where the jaws collide."""
        shown = self.clearance.opened(frames, self.motions(opening))
        pairs = self.clearance.pairs(shown)
        reach = np.where(stages, ACCEPTED_MM, np.inf)
        found = self.clearance.contacts(shown, pairs := pairs.only(self.clearance.across(pairs)), reach, exact)
        deepening = found.slopes(np.broadcast_to(rigid.compose(np.eye(3), self.centre), (len(found.pair), 2, 4, 4)))
        relief = -deepening[self.clearance.is_lower[pairs.teeth[found.pair]]][:, 3:] @ self.axis / self.reach_mm
        more = np.zeros(len(opening))
        step = (found.depth_mm - AIMED_MM) / np.maximum(relief, 0.15)
        np.maximum.at(more, found.stage, np.where(found.depth_mm > ACCEPTED_MM, np.clip(step, 0.01, 0.4), 0))
        return more


def eased(needed_mm: np.ndarray) -> np.ndarray:
    """The least smooth curve over the openings that are needed, closed at both ends."""
    stage = np.arange(len(needed_mm))
    away = stage[:, None] - stage
    room = np.clip(np.where(away < 0, stage, stage[::-1]), 1, EASE_STAGES)
    opening = (needed_mm * (1 + np.cos(np.pi * np.minimum(np.abs(away) / room, 1))) / 2).max(1)
    opening[[0, -1]] = 0
    return opening
