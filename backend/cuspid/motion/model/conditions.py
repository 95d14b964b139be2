"""From a problem and its timing to what the networks read."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from cuspid.anatomy.jaw import jaw_frame
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.contact import contacts
from cuspid.staging.problem import Motion, StagingProblem, frames_at
from cuspid.staging.timing import Timing, totals
from cuspid.teeth import Tooth
from cuspid.teeth.encoders.inference import encode_shapes
from cuspid.teeth.encoders.inputs import POINTS, as_input, kind_index, seen_from
from cuspid.teeth.encoders.networks import ShapeEncoder
from cuspid_shared import fdi, rigid
from cuspid_shared.movements import moved_frame, movement
from cuspid_shared.settings import PATTERNS

from .batch import NOBODY, Batch
from .graph import tooth_graph
from .stage_count import group_needs

CONTACTS = 4  # for each pair of adjacent teeth and step
CONTACT_PATCH_MM = 1.6
REACH_MM = 0.35  # wider gaps all look alike
KEPT_POINTS, PATCH_POINTS = 32, 8


class Touching(NamedTuple):
    """`Batch.depths_mm` and `Batch.slopes`."""

    depths_mm: np.ndarray
    slopes: np.ndarray


def staying(problem: StagingProblem) -> list[int]:
    """The indices of the teeth that the networks see: all but the extracted."""
    return [index for index, tooth in enumerate(problem.numbers) if tooth not in problem.settings.extract]


def cloud_of(tooth: Tooth) -> np.ndarray:
    """Points and normals spread over the tooth, in its frame. Rounding would change which points are the farthest."""
    if "shape input" not in tooth.derived:
        tooth.derived["shape input"] = seen_from(tooth.frame, as_input(tooth.cloud.even(POINTS)))
    return tooth.derived["shape input"]


def conditions(timed: Timing, shapes: ShapeEncoder, steps: int) -> Batch:
    """One case, resampled evenly to `steps`. Its `truth` is only the guide."""
    problem, kept = timed.problem, staying(timed.problem)
    teeth, numbers = [problem.teeth[index] for index in kept], [problem.numbers[index] for index in kept]
    start, end, total = problem.start[kept], problem.end[kept], totals(problem)[kept]
    stage, stages = np.linspace(0, max(timed.stages.values()), steps + 1), problem.last_stages(timed.stages)[kept]
    before, shares = np.minimum(stage.astype(int), int(stage[-1]) - 1), timed.shares()[:, kept]
    guide = (shares[before] + (stage - before)[:, None, None] * (shares[before + 1] - shares[before])) * total
    signs = np.array([np.diag(rigid.to_vector(moved_frame(tooth, np.eye(4), np.eye(6)))) for tooth in numbers])
    neighbours, facing = tooth_graph(numbers)
    clouds = np.array([cloud_of(tooth) for tooth in teeth])
    to_neighbours = rigid.move(rigid.inverse(end), end[neighbours, :3, 3])
    nearest = np.argsort(-to_neighbours @ clouds[..., :3].swapaxes(1, 2))[..., :PATCH_POINTS]
    groups = {arch: group_needs(timed, arch) for arch in problem.arches}
    arrays = {
        "kinds": np.array([kind_index(tooth) for tooth in numbers]),
        "sides": np.array([1.0 if fdi.is_left(tooth) else -1.0 for tooth in numbers]),
        "patterns": np.full(len(kept), PATTERNS.index(problem.settings.pattern)),
        "neighbours": neighbours,
        "facing": facing,
        "places": _places(numbers, start, end),
        "totals": total,
        "efforts": np.abs(total * signs) / problem.limits[kept] / stages[:, None],
        "phases": np.array([groups[fdi.arch_of(tooth)] for tooth in numbers]) / stages[:, None],
        "stages": stages.astype(float),
        "codes": encode_shapes(numbers, clouds, shapes),
        "clock": problem.clock(timed.stages, stage)[kept].T,
        "guide": guide,
        **touching(teeth, guide * signs, signs)._asdict(),
        "starts": rigid.inverse(start[0]) @ start,
        "signs": signs,
        "points": clouds[:, :KEPT_POINTS, :3],
        "patches": np.take_along_axis(clouds[:, None, :, :3], nearest[..., None], 2),
        "truth": guide,
    }
    kinds = {"f": torch.float32, "i": torch.int64}
    return Batch(**{name: torch.tensor(array, dtype=kinds[array.dtype.kind]) for name, array in arrays.items()})


def resampled_movements(problem: StagingProblem, motion: Motion, steps: int) -> torch.Tensor:
    """A motion as the networks give it: (steps + 1, T, 6) for the teeth that stay."""
    frames = frames_at(motion.frames, np.linspace(0, max(motion.stages.values()), steps + 1)[None])
    moves = [movement(problem.numbers[index], problem.start[index], frames[index]) for index in staying(problem)]
    return torch.tensor(np.stack(moves, axis=1), dtype=torch.float32)


def example(timed: Timing, truth: Motion, shapes: ShapeEncoder, steps: int) -> Batch:
    """A staged case to learn from, or to be judged on."""
    batch = conditions(timed.within(truth.stages), shapes, steps)
    return replace(batch, truth=resampled_movements(timed.problem, truth, steps))


def touching(teeth: list[Tooth], vectors: np.ndarray, signs: np.ndarray) -> Touching:
    """The contacts between adjacent teeth that have shifted and turned by `vectors` (L + 1, T, 6) from their frames."""
    neighbours, facing = tooth_graph([tooth.fdi for tooth in teeth])
    depths = np.full((*vectors.shape[:2], 2, CONTACTS), -REACH_MM)
    slopes = np.zeros((*depths.shape, 6))
    own, side = np.nonzero((neighbours[:, :2] != NOBODY) & (neighbours[:, :2] > np.arange(len(teeth))[:, None]))
    if not len(own):
        return Touching(depths, slopes)
    pairs, sides = np.column_stack([own, neighbours[own, side]]), np.column_stack([side, facing[own, side]])
    start = np.array([tooth.frame for tooth in teeth])
    frames = (start @ rigid.from_vector(vectors)).swapaxes(0, 1)
    poses = frames @ rigid.inverse(start)[:, None]
    found = contacts([tooth.solid for tooth in teeth], poses, pairs, -REACH_MM, patch_mm=CONTACT_PATCH_MM)

    given = np.zeros(len(pairs))
    at_an_end = found.stage % (len(vectors) - 1) == 0
    np.maximum.at(given, found.pair[at_an_end], found.depth_mm[at_an_end])
    group = found.pair * len(vectors) + found.stage
    order = np.lexsort((-found.depth_mm, group))
    rank = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    found = found.only(order[rank < CONTACTS])
    both, when = pairs[found.pair], found.stage[:, None]
    # Movements are in the axes that a tooth had at the start, about its centre as it now stands.
    slope = found.slopes(rigid.compose(start[both, :3, :3], frames[both, when, :3, 3])).reshape(-1, 2, 2, 3)
    slope[:, :, 1] += np.cross(slope[:, :, 1], vectors[when, both, 3:]) / 2  # rotation vectors do not simply add
    slot = when, both, sides[found.pair], rank[rank < CONTACTS][:, None]
    depths[slot] = np.maximum(found.depth_mm - given[found.pair], -REACH_MM)[:, None]
    slopes[slot] = slope.reshape(-1, 2, 6) * signs[both]
    return Touching(depths, slopes)


def _places(numbers: list[int], start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Each jaw is its own reference, since the two may not be in their bite."""
    places = np.zeros((len(numbers), 2, 6))
    for arch in fdi.ARCHES:
        if own := [index for index, tooth in enumerate(numbers) if fdi.arch_of(tooth) == arch]:
            jaw = jaw_frame({numbers[index]: end[index] for index in own})
            for index in own:
                usual = jaw @ mean_crown(numbers[index]).place
                places[index] = movement(numbers[index], usual, np.array([start[index], end[index]]))
    return places
