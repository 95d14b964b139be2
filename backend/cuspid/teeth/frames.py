"""Finding each tooth's frame, however the case lies: a first guess from its place in the arch, then a fit."""

import itertools

import numpy as np

from cuspid_shared import fdi, rigid

from .anatomy import mean_crown
from .matching import Match, fine_match, rough_match, thinned

WELL_SPREAD_MM = 2.5  # teeth that stand this far off their common line fix the jaw's plane
MOST_LEAN, MOST_LOG_SIZE = np.radians(60), 0.45
TWISTS = rigid.rotation_of(np.radians([0, -35, 35, -70, 70])[:, None] * np.array([0.0, 0.0, 1.0]))
# The 24 rotations of a cube.
_SIGNED_AXES = np.array([np.diag(signs) for signs in itertools.product((1.0, -1.0), repeat=3)])
_CUBE = np.concatenate([_SIGNED_AXES[:, list(order)] for order in itertools.permutations(range(3))])
CUBE_TURNS = _CUBE[np.linalg.det(_CUBE) > 0]


def first_guesses(samples: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Each tooth's rotation (3, 3) if it had its mean posture. The jaws are taken apart, as they may not be in bite."""
    guesses = {}
    for arch in fdi.ARCHES:
        if teeth := fdi.along_arch(samples, arch):
            jaw = _jaw_rotation({tooth: samples[tooth] for tooth in teeth})
            guesses |= {tooth: jaw @ mean_crown(tooth).place[:3, :3] for tooth in teeth}
    return guesses


def match_tooth(tooth: int, samples: np.ndarray, guess: np.ndarray) -> Match:
    rough = min(rough_match(tooth, thinned(samples), guess @ TWISTS, guess), key=lambda match: match.cost)
    match = fine_match(rough, samples)
    points = rigid.move(rigid.inverse(match.frame), samples[:, :3])
    centred = (points.min(0) < 0).all() and (points.max(0) > 0).all()
    if (
        centred
        and match.frame[:3, 2] @ guess[:, 2] > np.cos(MOST_LEAN)
        and np.abs(match.log_size).max() < MOST_LOG_SIZE
    ):
        return match
    # A stump, an implant or a stand-in is nothing like its mean crown: only its place in the arch can be trusted.
    return Match(tooth, rigid.compose(guess, _centre(samples)), np.zeros(3), np.inf)


def _centre(samples: np.ndarray) -> np.ndarray:
    return samples[:, 6] @ samples[:, :3] / samples[:, 6].sum()


def _jaw_rotation(samples: dict[int, np.ndarray]) -> np.ndarray:
    places = np.array([mean_crown(tooth).place for tooth in samples])
    centres = np.array([_centre(own) for own in samples.values()])
    jaw = rigid.fit(places[:, :3, 3], centres)[:3, :3]
    _, spread, axes = np.linalg.svd(places[:, :3, 3] - places[:, :3, 3].mean(0))
    if len(samples) > 3 and spread[1] / np.sqrt(len(samples)) > WELL_SPREAD_MM:
        return jaw
    # One tooth, or a row of them, leaves the jaw free to roll: the crowns' shapes decide.
    if len(samples) > 1:
        candidates = jaw @ rigid.rotation_of(np.radians(np.arange(0, 360, 30))[:, None] * axes[0])
    else:
        own_axes = np.linalg.eigh(np.cov(thinned(*samples.values())[:, :3].T))[1]
        candidates = own_axes * np.linalg.det(own_axes) @ CUBE_TURNS @ places[0, :3, :3].T
    votes, costs = [], np.zeros(len(candidates))
    for (tooth, own), place in zip(samples.items(), places[:, :3, :3], strict=True):
        matches = rough_match(tooth, thinned(own), candidates @ place, candidates @ place)
        costs += [match.cost for match in matches]
        votes.append([match.frame[:3, :3] @ place.T for match in matches])
    return votes[0][costs.argmin()] if len(samples) == 1 else candidates[costs.argmin()]
