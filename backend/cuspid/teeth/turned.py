"""Teeth that stand turned so far that the arch's guess leads to a wrong frame.

A crown looks much alike from several sides. So each side is tried as the cheek's, and two witnesses weigh them: the
frame encoder, and the fit of the mean crown. Scores are roughly log odds.
"""

from typing import NamedTuple, Protocol

import numpy as np

from cuspid.anatomy.fitting import Fit, Round, deviations, refine_fit
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.anatomy.template_fit import PRIOR, ROUGH_ROUNDS, TemplateEvidence, with_modes
from cuspid.geometry.sampling import Cloud
from cuspid_shared import fdi, rigid

QUARTERS = rigid.from_vector(np.outer(np.arange(4) * np.pi / 2, np.eye(6)[5]))  # turns about the long axis
ORDINARY_TURN, RARE_TURN, OTHER_WAY = np.radians([40, 60, 50])
RARITY = 6.0  # against a rare turn, so that a worn or filled crown is not taken for a turned one
LIKE_A_TOOTH, CLEAR_LEAD = 3.0, 3.0
FIT_WEIGHT = 15.0  # for the logarithm of the fit's cost
FIT_POINTS, FIT_MODES, ABOVE_BASE_MM = 300, 20, 1.0
SHAPE_ROUNDS = [Round(40 / 0.1**2, reach_mm) for reach_mm in (0.8, 0.5, 0.5, 0.5)]


class Witness(Protocol):
    """The frame encoder. A tooth may be named several times."""

    def frames(self, teeth: list[int], guesses: np.ndarray | None) -> np.ndarray: ...

    def rightness(self, teeth: list[int], frames: np.ndarray) -> np.ndarray: ...


class Choice(NamedTuple):
    frame: np.ndarray
    is_doubtful: bool = False  # the shape leaves open which side is the cheek's


def likeliest_frames(
    frames: dict[int, np.ndarray], guesses: dict[int, np.ndarray], clouds: dict[int, Cloud], encoder: Witness
) -> dict[int, Choice]:
    """The encoder's `frames`, which it found from `guesses` (3, 3), or those turned that suit the crowns better."""
    chosen = {tooth: Choice(frame) for tooth, frame in frames.items()}
    if suspects := _suspects(frames, guesses, encoder):
        teeth = [tooth for tooth in suspects for _ in QUARTERS]
        trials = encoder.frames(teeth, np.concatenate([guesses[it] @ QUARTERS[:, :3, :3] for it in suspects]))
        rightness = encoder.rightness(teeth, trials)
        tops = {tooth: _top(tooth, clouds[tooth], frames[tooth]) for tooth in suspects}
        shape = rightness - FIT_WEIGHT * np.log(_fit_costs(teeth, [tops[tooth] for tooth in teeth], trials))
        for tooth, own in zip(suspects, np.split(np.arange(len(teeth)), len(suspects)), strict=True):
            chosen[tooth] = _choice(guesses[tooth], trials[own], rightness[own], shape[own])
    return chosen


def _suspects(frames: dict[int, np.ndarray], guesses: dict[int, np.ndarray], encoder: Witness) -> list[int]:
    """The few teeth that are worth the search. A front tooth never looks right from a wrong side; a back tooth may."""
    sides = {tooth: frame @ QUARTERS[: 1 if fdi.is_front(tooth) else 4] for tooth, frame in frames.items()}
    for tooth, frame in frames.items():
        if fdi.position(tooth) > 5:  # the frame of a reversed molar leans, to make its lower cusps the cheek's
            sides[tooth] = np.vstack([sides[tooth], [rigid.compose(guesses[tooth], frame[:3, 3]) @ QUARTERS[2]]])
    teeth = np.array([tooth for tooth, own in sides.items() for _ in own])
    rightness, suspects = encoder.rightness(teeth.tolist(), np.concatenate(list(sides.values()))), []
    for tooth, frame in frames.items():
        own, *others = rightness[teeth == tooth]
        if own < max([LIKE_A_TOOTH, *others]) + CLEAR_LEAD or _angle(guesses[tooth], frame) > ORDINARY_TURN:
            suspects.append(tooth)
    return suspects


def _choice(guess: np.ndarray, trials: np.ndarray, rightness: np.ndarray, shape: np.ndarray) -> Choice:
    """The first of `trials` is the one from the guess. It stands unless another is like the tooth, and likelier."""
    turns, is_tooth = _angle(guess, trials), rightness > LIKE_A_TOOTH
    scores = shape - np.interp(turns, (ORDINARY_TURN, RARE_TURN), (0, RARITY))
    best = int(np.where(is_tooth | (np.arange(len(trials)) == 0), scores, -np.inf).argmax())
    rivals = (_angle(trials[best], trials) > OTHER_WAY) & (is_tooth | (turns[best] > OTHER_WAY))
    return Choice(trials[best], bool((scores[rivals] > scores[best] - CLEAR_LEAD).any()))


def _top(tooth: int, cloud: Cloud, frame: np.ndarray) -> Cloud:
    """Without the base or the root, which tell nothing. The highest points count even on what is no crown."""
    heights = rigid.move(rigid.inverse(frame), cloud.points)[:, 2]
    floor = min(mean_crown(tooth).heights_mm[0] + ABOVE_BASE_MM, np.quantile(heights, 0.75))
    return cloud.only(heights >= floor).thinned(FIT_POINTS)


def _fit_costs(teeth: list[int], clouds: list[Cloud], frames: np.ndarray) -> np.ndarray:
    """What the mean crown leaves unexplained near each frame, and how far it must be reshaped for that."""
    evidence, count = TemplateEvidence(teeth, clouds), len(teeth)
    rough = refine_fit(Fit(frames, np.ones((count, 3)), np.zeros((count, 0))), evidence, ROUGH_ROUNDS, PRIOR)
    fit = refine_fit(with_modes(rough, FIT_MODES), evidence, SHAPE_ROUNDS, PRIOR)
    (weight, reach_mm), strays = SHAPE_ROUNDS[-1], deviations(fit, fit)
    return weight * reach_mm**2 * fit.cost + np.sum(strays @ PRIOR.precision(9 + FIT_MODES) * strays, axis=1)


def _angle(axes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rigid.turn_of(axes[:3, :3].T @ others[..., :3, :3]), axis=-1)
