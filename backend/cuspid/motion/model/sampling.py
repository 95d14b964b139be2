"""Motions sampled from the diffusion model."""

import numpy as np
import torch

from cuspid.staging.problem import Motion
from cuspid.staging.timing import Timing, totals
from cuspid_shared.movements import moved_frame

from .batch import joined
from .conditions import conditions, staying
from .motion_model import MotionModel

# In UNITs. A tooth that is already in place stays still unless it is sampled to give way by more: the rest is noise.
GIVING_WAY = 0.1


def sampled(model: MotionModel, timings: list[Timing], seed: int) -> list[Motion]:
    """One motion for each timing of one problem, all in one batch."""
    problem = timings[0].problem
    model.require_pattern(problem.settings.pattern)
    if not staying(problem):
        return [timed.motion() for timed in timings]
    batch = joined([conditions(timed, model.shapes, model.steps) for timed in timings]).to(model.device)
    # Drawn by numpy, motion by motion: a seed gives the same noise whatever the count and the device.
    noise = np.random.default_rng(seed).standard_normal((len(batch.kinds), model.steps + 1, 6), np.float32)
    departures = model.denoiser.sample(batch, torch.from_numpy(noise).transpose(0, 1).to(model.device)) - batch.guide
    in_place, giving_way = batch.totals.abs().amax(1) < 0.005, (departures / batch.unit).abs().amax((0, 2)) > GIVING_WAY
    departures = departures * (giving_way | ~in_place)[:, None]
    parts = zip(timings, batch.clock.chunk(len(timings), 1), departures.chunk(len(timings), 1), strict=True)
    return [motion_of(*each) for each in parts]


def motion_of(timed: Timing, clock: torch.Tensor, departures: torch.Tensor) -> Motion:
    """The timed line at every stage, with the `departures` (L + 1, T, 6) of the teeth that stay, at their `clock`."""
    problem, sampled_at, sampled = timed.problem, clock.cpu().numpy(), departures.cpu().numpy()
    moves, wanted_at = timed.shares() * totals(problem), problem.clock(timed.stages)
    for column, index in enumerate(staying(problem)):
        for axis in range(6):
            moves[:, index, axis] += np.interp(wanted_at[index], sampled_at[:, column], sampled[:, column, axis])
    frames = [moved_frame(*each) for each in zip(problem.numbers, problem.start, moves.swapaxes(0, 1), strict=True)]
    return Motion(np.array(frames), timed.stages)
