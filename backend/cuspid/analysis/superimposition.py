"""A target in other coordinates than the start: finding that out, and bringing it back.

Treatment hardly moves both jaws' teeth together, while one jaw's may go about 2 mm and 6°, or a little further back.
What is well past that is the coordinates' doing, or a surgeon's.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cuspid.anatomy.jaw import jaw_frame
from cuspid.geometry.registration import by_frames
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput, Option, fault
from cuspid_shared.fdi import Arch

from .jaw_relation import JawRelation, jaw_relation

# The most that teeth move in common: sideways, vertically, forward and back in millimetres, and turned in degrees.
NOTHING = np.array([0.5, 0.5, 0.5, 0.5, 1.0])
BOTH_JAWS = np.array([1.5, 1.5, 1.5, 2.5, 3.5])
ONE_JAW = np.array([2.75, 2.75, 2.75, 4.5, 7.5])
JAW_ON_JAW = np.array([3.5, 4.5, 4.5, 4.5, 9.0])
PART_OF_A_JAW = np.array([7.0, 7.0, 9.0, 9.0, 7.0])
A_TOOTH_OR_THREE = np.array([15.0, 15.0, 15.0, 15.0, np.inf])
ALL_AT_ONCE = 1.2  # of those figures, summed as a vector
FEWEST_OF_A_JAW, FEWEST_OF_A_PART = 8, 4
RETRACTION_MM = 2.0  # by so much, closing extraction gaps carries the mean tooth further than the stillest ones
LEAST_SHARE = 0.4  # of the jaws' common movement, that each has if they moved together
ALIKE = 0.02  # in millimetres and radians, between motions that are one but for rounding
# Gaps between the jaws that no treatment closes, or opens, all round. A rough target may leave a millimetre.
OPEN_START_MM, OPEN_TARGET_MM = 0.5, 1.25


class Movement(NamedTuple):
    """The frames (T, 4, 4) of some teeth, in the order of their arches, at the start and in the target."""

    teeth: list[int]
    start: np.ndarray
    end: np.ndarray

    def without(self, motion: np.ndarray) -> "Movement":
        return self._replace(end=rigid.inverse(motion) @ self.end)

    @property
    def is_whole(self) -> bool:
        sides = {fdi.is_left(tooth) for tooth in self.teeth if not fdi.is_front(tooth)}
        return len(self.teeth) >= FEWEST_OF_A_JAW and len(sides) == 2

    @property
    def is_astray(self) -> bool:
        part = PART_OF_A_JAW if len(self.teeth) >= FEWEST_OF_A_PART else A_TOOTH_OR_THREE
        return self.passes(ONE_JAW if self.is_whole else part)

    def passes(self, limits: np.ndarray) -> bool:
        return bool((self.shares_of(limits) > 1).any())

    def shares_of(self, limits: np.ndarray) -> np.ndarray:
        """What the teeth do in common, as shares of `limits`."""
        axes = jaw_frame(dict(zip(self.teeth, self.start, strict=True)))[:3, :3]
        shifts = (self.end - self.start)[:, :3, 3] @ axes
        along = [max(np.quantile(way, 0.1), way.mean() - RETRACTION_MM) for way in (shifts[:, 2], -shifts[:, 2])]
        return np.array([*abs(shifts[:, :2].mean(0)), *along, self._turn_deg()]).clip(min=0) / limits

    def _turn_deg(self) -> float:
        """A turn counts only as far as both the teeth's places and their own axes show it."""
        if self.is_whole:
            turn = rigid.turn_of(by_frames(self.start, self.end)[:3, :3])
        else:  # a row may well roll about itself: that is torque
            before, after = ((frames[-1] - frames[0])[:3, 3] for frames in (self.start, self.end))
            turn = np.cross(before, after)
            turn *= np.arctan2(np.linalg.norm(turn), before @ after) / (np.linalg.norm(turn) + 1e-12)
        angle = np.linalg.norm(turn)
        if angle > np.pi / 4:  # no treatment does that, and rotation vectors of such turns do not compare
            return float(np.degrees(angle))
        own = rigid.turn_of((self.end @ rigid.inverse(self.start))[:, :3, :3]) @ turn / (angle + 1e-12)
        return float(np.degrees(min(angle, np.median(own))))

    @property
    def common(self) -> np.ndarray:
        """The motion that the teeth share: that of back teeth which were left alone, or else the mean of all."""
        motions = self.end @ rigid.inverse(self.start)
        alike = np.abs(motions[:, None] @ self.start - self.end).max((2, 3)) < ALIKE
        left, back = np.array([(fdi.is_left(tooth), not fdi.is_front(tooth)) for tooth in self.teeth]).T
        counts = alike.sum(1) * (alike & back & left).any(1) * (alike & back & ~left).any(1)
        kept = alike[counts.argmax()] if counts.any() else np.ones_like(back)
        return by_frames(self.start[kept], self.end[kept])


def jaw_motions(
    teeth: dict[int, Tooth], target: Mapping[int, np.ndarray], jaw_movement: str, start: JawRelation
) -> dict[Arch, np.ndarray]:
    """What the `target` adds to all teeth of a jaw and is no tooth movement; nothing, if it is to stay as it is."""
    if jaw_movement == "dental" or not target:
        return {}

    def movement(own: list[int]) -> Movement:
        frames = np.array([teeth[tooth].frame for tooth in own])
        return Movement(own, frames, np.array([target[tooth] for tooth in own]) @ frames)

    jaws = {arch: movement(own) for arch in fdi.ARCHES if (own := fdi.along_arch(target, arch))}
    astray = [jaw for jaw in jaws.values() if jaw.is_astray]
    if jaw_movement == "auto" and (few := [jaw for jaw in astray if not jaw.is_whole]):
        raise _doubt(few[0])
    if len(jaws) == 1:
        return _commons(jaws) if astray or jaw_movement == "skeletal" else {}
    if jaw_movement == "skeletal":
        return _each_alone(jaws)

    upper, lower = jaws.values()
    end = jaw_relation({tooth: teeth[tooth] for tooth in target}, target)
    is_parted = start.overlapping or start.gap_mm > OPEN_START_MM or end.gap_mm > OPEN_TARGET_MM
    if is_parted and start.in_bite != end.in_bite and upper.is_whole and lower.is_whole:
        return _each_alone(jaws)
    both, shared = movement(upper.teeth + lower.teeth), {}
    if upper.is_whole and lower.is_whole:
        is_far = both.passes(BOTH_JAWS) or np.linalg.norm(both.shares_of(BOTH_JAWS)) > ALL_AT_ONCE
        if is_far and _go_together(upper, lower):
            shared, astray = dict.fromkeys(jaws, both.common), []
        if not astray and lower.without(upper.common).passes(JAW_ON_JAW):
            astray = [lower.without(upper.common)]
    if astray and start.in_bite and end.in_bite:
        raise _doubt(astray[-1])
    return _each_alone(jaws) if astray else shared


def without_motions(target: Mapping[int, np.ndarray], motions: Mapping[Arch, np.ndarray]) -> dict[int, np.ndarray]:
    """The target, superimposed. A tooth that it left exactly at its start was never in other coordinates."""
    return {
        tooth: motion if arch not in motions or _is_still(motion) else rigid.inverse(motions[arch]) @ motion
        for tooth, motion in target.items()
        for arch in [fdi.arch_of(tooth)]
    }


def amount_of(motion: np.ndarray, frames: np.ndarray) -> str:
    """How far a motion takes the middle of some teeth's frames (T, 4, 4), and turns them."""
    middle = frames[:, :3, 3].mean(0, keepdims=True)
    shift, turn = rigid.move(motion, middle) - middle, rigid.turn_of(motion[:3, :3])
    return f"{np.linalg.norm(shift):.1f} mm and {np.degrees(np.linalg.norm(turn)):.0f}°"


def _is_still(motion: np.ndarray) -> bool:
    return bool(np.abs(motion - np.eye(4)).max() < 1e-4)


def _go_together(upper: Movement, lower: Movement) -> bool:
    """Whether both jaws have a part in their mean motion, which one of them could also have made alone."""
    frames = np.vstack([upper.start, lower.start])
    ways = np.array([(by_frames(jaw.start, jaw.end) @ frames - frames)[:, :3, 3].ravel() for jaw in (upper, lower)])
    return bool((ways @ ways.mean(0)).min() > LEAST_SHARE * np.square(ways.mean(0)).sum())


def _each_alone(jaws: dict[Arch, Movement]) -> dict[Arch, np.ndarray]:
    """The upper jaw is the skull's, so between the two it is the lower that is taken to have moved."""
    lower_moved = jaws["lower"].passes(NOTHING)
    moved = {"upper": jaws["upper"].passes(BOTH_JAWS if lower_moved else NOTHING), "lower": lower_moved}
    return _commons({arch: jaw for arch, jaw in jaws.items() if moved[arch]})


def _commons(jaws: dict[Arch, Movement]) -> dict[Arch, np.ndarray]:
    return {arch: motion for arch, jaw in jaws.items() if not _is_still(motion := jaw.common)}


def _doubt(jaw: Movement) -> BadInput:
    text = f"the target moves all {fdi.arch_of(jaw.teeth[0])} teeth together by {amount_of(jaw.common, jaw.start)}"
    return BadInput(
        f"{text.capitalize()}, which is more than aligners do. If it is in other coordinates, or surgery or a bite "
        "jump moves the jaw, give ",
        Option("jaw_movement", "skeletal"),
        " to superimpose it on the start. If the teeth are to go all that way, give ",
        Option("jaw_movement", "dental"),
        ".",
        faults=[fault("moved-jaw", jaw.teeth, text)],
    )
