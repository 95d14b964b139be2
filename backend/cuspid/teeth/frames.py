"""Finding each tooth's frame, however the case lies: a guess from the arch, the frame encoder, then the crown alone."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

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
from .turned import likeliest_frames

MOST_LEAN, MOST_SLIP = np.radians(60), np.radians(30)  # from the guess, and from the encoder's frame
MOST_LOG_SIZE, MOST_UNSEEN = 0.45, 0.5
MOST_OFF_CENTRE = 0.6  # of the origin, in the crown's half-widths


class Found(NamedTuple):
    frame: np.ndarray
    size: np.ndarray | None  # (3,) against the mean crown, if it is like that crown at all
    is_doubtful: bool = False  # the shape leaves open which side is the cheek's


class Encoder:
    """The frame encoder, for the teeth that have these clouds."""

    def __init__(self, clouds: dict[int, Cloud], workspace: Workspace) -> None:
        from .encoders.inputs import as_input  # the encoders bring in torch
        from .encoders.networks import FRAME_POINTS

        self._workspace, self._input = workspace, cache(lambda tooth: as_input(clouds[tooth].even(FRAME_POINTS)))

    def frames(self, teeth: list[int], guesses: np.ndarray | None) -> np.ndarray:
        """From guesses (T, 3, 3) at the teeth's axes, if there are any."""
        from .encoders.inference import encode_frames

        return self._run(encode_frames, teeth, guesses)

    def rightness(self, teeth: list[int], frames: np.ndarray) -> np.ndarray:
        from .encoders.rightness import rightness_of

        return self._run(rightness_of, teeth, frames)

    def _run(self, work: Callable[..., np.ndarray], teeth: list[int], trials: np.ndarray | None) -> np.ndarray:
        from .encoders.inference import shipped_encoders

        def on(device: Any) -> np.ndarray:
            network, _ = self._workspace.networks.made(("encoders", device), lambda: shipped_encoders(device))
            return work(teeth, np.array(list(map(self._input, teeth))), network, trials)

        return self._workspace.device.run(on)


def find_frames(surfaces: dict[int, Mesh], clouds: dict[int, Cloud], workspace: Workspace) -> dict[int, Found]:
    """The frame of each of `surfaces`. `clouds` are those of the whole case."""
    wanted, encoder = list(surfaces), Encoder(clouds, workspace)
    guesses = first_guesses(clouds, encoder)
    encoded = dict(zip(wanted, encoder.frames(wanted, np.array([guesses[tooth] for tooth in wanted])), strict=True))
    chosen = likeliest_frames(encoded, guesses, clouds, encoder)
    starts = np.array([chosen[tooth].frame for tooth in wanted])
    fits = crown_fits(wanted, list(surfaces.values()), [clouds[tooth] for tooth in wanted], starts)
    found = {it: _trusted(it, clouds[it], fits[at], starts[at], guesses[it]) for at, it in enumerate(wanted)}
    # A stump has no cheek side to be in doubt about.
    return {it: Found(at, size, size is not None and chosen[it].is_doubtful) for it, (at, size) in found.items()}


def frame_near(tooth: int, surface: Mesh, cloud: Cloud, guess: np.ndarray, workspace: Workspace) -> Found:
    """The frame of a tooth that is known to face about as `guess` (4, 4) does."""
    (encoded,) = Encoder({tooth: cloud}, workspace).frames([tooth], guess[None, :3, :3])
    start = encoded if encoded[:3, 1] @ guess[:3, 1] > np.cos(MOST_LEAN) else guess
    fit = crown_fits([tooth], [surface], [cloud], start[None])[0]
    return Found(*_trusted(tooth, cloud, fit, start, guess[:3, :3]))


def first_guesses(clouds: dict[int, Cloud], encoder: Encoder) -> dict[int, np.ndarray]:
    """Each tooth's axes (3, 3) if it had its mean posture. The jaws are taken apart, as they may not be in bite."""
    guesses: dict[int, np.ndarray] = {}
    for arch in fdi.ARCHES:
        jaw = {tooth: clouds[tooth] for tooth in fdi.along_arch(clouds, arch)}
        if len(jaw) == 1:
            guesses |= dict(zip(jaw, encoder.frames(list(jaw), None)[:, :3, :3], strict=True))
        elif jaw:
            postures = usual_postures({tooth: cloud.centre for tooth, cloud in jaw.items()})
            best = 0
            if len(postures) > 1:  # a row of teeth is free to roll: their own long axes decide
                long_axes = encoder.frames(list(jaw), None)[:, :3, 2]
                best = int(np.einsum("ti,rti->r", long_axes, postures[..., 2]).argmax())
            guesses |= dict(zip(jaw, postures[best], strict=True))
    return guesses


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
