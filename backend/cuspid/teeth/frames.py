"""Finding each tooth's frame, however the case lies: a guess from the arch, the frame encoder, then the crown alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cuspid.anatomy.fitting import Fit
from cuspid.anatomy.jaw import usual_postures
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.sampling import Cloud
from cuspid.workspace import Workspace
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh

from .crown_regression import crown_fits
from .root import on_crown

MOST_LEAN, MOST_SLIP = np.radians(60), np.radians(30)  # from the guess, and from the encoder's frame
MOST_LOG_SIZE, MOST_UNSEEN = 0.45, 0.5
MOST_OFF_CENTRE = 0.6  # of the origin, in the crown's half-widths

# From teeth's clouds, and guesses (3, 3) at their axes if there are any, to their frames.
Encoder = Callable[[dict[int, Cloud], dict[int, np.ndarray] | None], dict[int, np.ndarray]]


def find_frames(
    surfaces: dict[int, Mesh], clouds: dict[int, Cloud], workspace: Workspace
) -> dict[int, tuple[np.ndarray, np.ndarray | None]]:
    """The frame of each of `surfaces`, and its size (3,) against the mean crown if it is like that crown at all.

    `clouds` are those of the whole case.
    """
    wanted, encode = list(surfaces), encoder_in(workspace)
    guesses = first_guesses(clouds, encode)
    encoded = encode({tooth: clouds[tooth] for tooth in wanted}, guesses)
    starts = np.array(list(encoded.values()))
    fits = crown_fits(wanted, list(surfaces.values()), [clouds[tooth] for tooth in wanted], starts)
    return {
        tooth: _trusted(tooth, clouds[tooth], fits[index], encoded[tooth], guesses[tooth])
        for index, tooth in enumerate(wanted)
    }


def first_guesses(clouds: dict[int, Cloud], encode: Encoder) -> dict[int, np.ndarray]:
    """Each tooth's axes (3, 3) if it had its mean posture. The jaws are taken apart, as they may not be in bite."""
    guesses: dict[int, np.ndarray] = {}
    for arch in fdi.ARCHES:
        jaw = {tooth: clouds[tooth] for tooth in fdi.along_arch(clouds, arch)}
        if len(jaw) == 1:
            guesses |= {tooth: frame[:3, :3] for tooth, frame in encode(jaw, None).items()}
        elif jaw:
            postures = usual_postures({tooth: cloud.centre for tooth, cloud in jaw.items()})
            best = 0
            if len(postures) > 1:  # a row of teeth is free to roll: their own long axes decide
                long_axes = np.array([frame[:3, 2] for frame in encode(jaw, None).values()])
                best = int(np.einsum("ti,rti->r", long_axes, postures[..., 2]).argmax())
            guesses |= dict(zip(jaw, postures[best], strict=True))
    return guesses


def encoder_in(workspace: Workspace) -> Encoder:
    from .encoders.inference import encode_frames, shipped_encoders  # brings in torch
    from .encoders.inputs import as_input
    from .encoders.networks import FRAME_POINTS

    def encode(clouds: dict[int, Cloud], guesses: dict[int, np.ndarray] | None) -> dict[int, np.ndarray]:
        inputs = np.array([as_input(cloud.even(FRAME_POINTS)) for cloud in clouds.values()])
        starts = None if guesses is None else np.array([guesses[tooth] for tooth in clouds])

        def on(device: Any) -> np.ndarray:
            network, _ = workspace.networks.made(("encoders", device), lambda: shipped_encoders(device))
            return encode_frames(list(clouds), inputs, network, starts)

        return dict(zip(clouds, workspace.device.run(on), strict=True))

    return encode


def _trusted(
    tooth: int, cloud: Cloud, fit: Fit, encoded: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    slip = np.linalg.norm(rigid.between(encoded, fit.pose)[3:])
    is_crown = slip < MOST_SLIP and fit.cost < MOST_UNSEEN and np.abs(np.log(fit.scale)).max() < MOST_LOG_SIZE
    frame = fit.pose if is_crown else encoded
    points = rigid.move(rigid.inverse(frame), cloud.points)
    points = points[on_crown(tooth, points)]
    centred = len(points) and (abs(points.min(0) + points.max(0)) <= MOST_OFF_CENTRE * np.ptp(points, axis=0)).all()
    if centred and frame[:3, 2] @ guess[:, 2] > np.cos(MOST_LEAN):
        return frame, fit.scale if is_crown else None
    # A stump, an implant or a stand-in is nothing like its tooth: only its place in the arch can be trusted.
    heights = cloud.points @ guess[:, 2]
    return rigid.compose(guess, cloud.only(heights > heights.max() - np.ptp(mean_crown(tooth).heights_mm)).centre), None
