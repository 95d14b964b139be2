"""Finding each tooth's frame, however the case lies: a guess from the arch, the frame encoder, then a polish."""

import itertools

import numpy as np

from cuspid.anatomy.fitting import Match, fine_match, rough_match
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.sampling import even_cloud, thinned
from cuspid_shared import fdi, rigid

WELL_SPREAD_MM = 2.5  # teeth that stand this far off their common line fix the jaw's plane
MOST_LEAN, MOST_LOG_SIZE = np.radians(60), 0.45
MOST_OFF_CENTRE = 0.6  # of the origin, in the mesh's half-widths
# The encoder is the more accurate, and the fit changes less when walls are missing. Far apart, the fit has slipped.
POLISH_SHARE, POLISH_REACH = 0.75, np.radians(12)
ROOTED_MM = (12.0, 15.0)  # a tooth this long has a root, which the encoder knows and the template does not
CROWN_MM = 9.0  # about the height of a crown
# The 24 rotations of a cube.
_SIGNED_AXES = np.array([np.diag(signs) for signs in itertools.product((1.0, -1.0), repeat=3)])
_CUBE = np.concatenate([_SIGNED_AXES[:, list(order)] for order in itertools.permutations(range(3))])
CUBE_TURNS = _CUBE[np.linalg.det(_CUBE) > 0]


def first_guesses(samples: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Each tooth's rotation (3, 3) if it had its mean posture. The jaws are taken apart, as they may not be in bite."""
    guesses = {}
    for arch in fdi.ARCHES:
        teeth = fdi.along_arch(samples, arch)
        if len(teeth) == 1:
            guesses[teeth[0]] = encoded_frames({teeth[0]: samples[teeth[0]]})[teeth[0]][:3, :3]
        elif teeth:
            jaw = _jaw_rotation({tooth: samples[tooth] for tooth in teeth})
            guesses |= {tooth: jaw @ mean_crown(tooth).place[:3, :3] for tooth in teeth}
    return guesses


def encoded_frames(
    samples: dict[int, np.ndarray], guesses: dict[int, np.ndarray] | None = None
) -> dict[int, np.ndarray]:
    from .encoders.inference import encode_frames
    from .encoders.networks import FRAME_POINTS  # brings in torch

    clouds = np.array([even_cloud(own, FRAME_POINTS) for own in samples.values()])
    starts = None if guesses is None else np.array([guesses[tooth] for tooth in samples])
    return dict(zip(samples, encode_frames(list(samples), clouds, starts), strict=True))


def polished(
    tooth: int, samples: np.ndarray, encoded: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, Match | None]:
    """The tooth's frame, and its template as fitted, if the mesh is like it at all."""
    (rough,) = rough_match(tooth, thinned(samples), encoded[None, :3, :3], encoded[:3, :3])
    match = fine_match(rough, samples)
    apart = np.linalg.norm(rigid.between(encoded, match.frame)[3:])
    share = np.interp(np.ptp(samples[:, :3] @ encoded[:3, 2]), ROOTED_MM, (POLISH_SHARE, 0))
    frame = rigid.interpolate(encoded, match.frame, np.array(share / (1 + (apart / POLISH_REACH) ** 4)))
    points = rigid.move(rigid.inverse(frame), samples[:, :3])
    # A root makes a tooth lopsided along z.
    off_centre = np.abs(points.min(0) + points.max(0)) / np.ptp(points, axis=0).clip(min=1e-9)
    if off_centre[: 3 if share else 2].max() > MOST_OFF_CENTRE or frame[:3, 2] @ guess[:, 2] < np.cos(MOST_LEAN):
        # A stump, an implant or a stand-in is nothing like its tooth: only its place in the arch can be trusted.
        heights = samples[:, :3] @ guess[:, 2]
        return rigid.compose(guess, _centre(samples[heights > heights.max() - CROWN_MM])), None
    return frame, match if np.abs(match.log_size).max() < MOST_LOG_SIZE else None


def _centre(samples: np.ndarray) -> np.ndarray:
    return samples[:, 6] @ samples[:, :3] / samples[:, 6].sum()


def _jaw_rotation(samples: dict[int, np.ndarray]) -> np.ndarray:
    places = np.array([mean_crown(tooth).place for tooth in samples])
    jaw = rigid.fit(places[:, :3, 3], np.array([_centre(own) for own in samples.values()]))[:3, :3]
    _, spread, axes = np.linalg.svd(places[:, :3, 3] - places[:, :3, 3].mean(0))
    if len(samples) > 3 and spread[1] / np.sqrt(len(samples)) > WELL_SPREAD_MM:
        return jaw
    # A row of teeth leaves the jaw free to roll about it: the teeth's own long axes decide.
    rolled = jaw @ rigid.rotation_of(np.radians(np.arange(0, 360, 30))[:, None] * axes[0])
    long_axes = np.array([frame[:3, 2] for frame in encoded_frames(samples).values()])
    return rolled[np.einsum("ti,rij,tj->r", long_axes, rolled, places[:, :3, 2]).argmax()]
