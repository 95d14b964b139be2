"""What a patient's other teeth say about a missing one: its shape, its size and where it stood.

Each tooth departs from the mean arch in place, turn and size. A Gaussian process carries those departures to the gap
from both neighbours and, mirrored, from the other side; its uncertainty says how freely seating may move the crown.
The result is then drawn toward the neighbours' contact points, which also tell how those are turned.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cuspid.anatomy.fitting import Fit
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.geometry.compiled import on_all_cores
from cuspid.geometry.contact import rigid_slopes
from cuspid.geometry.registration import by_frames
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.fdi import slot

from ..model.crown_model import CrownModel, crown_model
from ..model.dentition import TWIN_CORRELATION
from ..model.encode import fit_to_mesh
from ..model.library import ModelPath
from ..model.network import LATENTS

# Standard deviations of what is shared by: the whole arch, symmetrically; nearby teeth; a tooth and its twin; nothing.
SHIFT_MM = (1.5, 0.8, 0.3, 0.25)
TURN = tuple(np.radians((5.0, 2.0, 5.0, 3.5)))
LOG_SIZE = ((0.06, 0.005, 0.035, 0.02), (0.06, 0.005, 0.035, 0.02), (0.1, 0.03, 0.06, 0.045))  # width, depth, height
MIDLINE = 7.5  # between the slots of the central incisors
NEARBY = 4.0  # teeth
MIRROR_SIGNS = (-1, 1, 1, 1, -1, -1, 1, 1, 1)  # of shift, turn and size, in jaw coordinates
ANCHOR_MM = 2.0  # teeth line up this far under their biting edges, whatever the height of the gum
CONTACT_SLIP_MM = 0.5  # how far the contact points of two neighbours usually lie apart
SOUND_MM = 0.1  # a twin that the model fits worse than this is worn, broken or restored, and is copied less
OUTLIER = 2.5  # standard deviations, past which a displaced tooth counts for less


@dataclass(frozen=True, eq=False)
class CrownPrior:
    fit: Fit
    spread: np.ndarray  # (9 + 16,) standard deviations of shift, turn, log scale and code


def crown_priors(
    wanted: list[int], teeth: dict[int, Tooth], poses: dict[int, np.ndarray], model: ModelPath = None
) -> dict[int, CrownPrior]:
    """For teeth missing from an arch, given the `teeth` that it has, each moved by its pose (4, 4)."""
    known = sorted(teeth, key=slot)
    crowns = {tooth: crown_model(tooth, model, coarse=True) for tooth in (*known, *wanted)}
    fits = dict(zip(known, on_all_cores(lambda tooth: _fit_of(teeth[tooth], crowns[tooth]), known), strict=True))
    anchors, sizes = zip(*(_anchor_and_size(crowns[tooth], fits[tooth]) for tooth in known), strict=True)
    frames = np.array([poses[tooth] @ fits[tooth].pose for tooth in known]) @ np.array(anchors)
    usual = {
        tooth: _anchor_and_size(own, Fit(np.eye(4), np.ones(3), np.zeros(LATENTS))) for tooth, own in crowns.items()
    }
    places = {tooth: mean_crown(tooth).place @ usual[tooth][0] for tooth in crowns}
    _close_gaps(places, known, wanted, frames[:, :3, 3])
    mean_frames = np.array([places[tooth] for tooth in known])
    jaw = by_frames(mean_frames, frames)
    frames = rigid.inverse(jaw) @ frames
    shifts = (frames - mean_frames)[:, :3, 3]
    turns = rigid.turn_of(frames[:, :3, :3] @ mean_frames[:, :3, :3].swapaxes(1, 2))
    log_sizes = np.log(np.array(sizes) / [usual[tooth][1] for tooth in known])
    seen = np.hstack([shifts, turns, log_sizes])
    departures, spreads = _carried(known, wanted, seen)
    by_tooth = dict(zip([*known, *wanted], np.vstack([seen, departures]), strict=True))
    departures[:, :6] += _into_contact(by_tooth, wanted, spreads)

    priors = {}
    for tooth, departure, spread in zip(wanted, departures, spreads, strict=True):
        twin = fits.get(fdi.mirrored(tooth))
        twin_share = TWIN_CORRELATION * min(1.0, SOUND_MM / twin.cost) ** 2 if twin else 0.0
        code = twin_share * twin.code if twin else np.zeros(LATENTS)
        _, own_size = _anchor_and_size(crowns[tooth], Fit(np.eye(4), np.ones(3), code))
        scale = usual[tooth][1] * np.exp(departure[6:]) / own_size
        anchor, _ = _anchor_and_size(crowns[tooth], Fit(np.eye(4), scale, code))
        place = places[tooth]
        frame = rigid.compose(rigid.rotation_of(departure[3:6]) @ place[:3, :3], place[:3, 3] + departure[:3])
        code_spread = np.full(LATENTS, np.sqrt(1 - twin_share**2))
        fit = Fit(jaw @ frame @ rigid.inverse(anchor), scale, code)
        priors[tooth] = CrownPrior(fit, np.concatenate([spread, code_spread]))
    return priors


def _fit_of(tooth: Tooth, crowns: CrownModel) -> Fit:
    if (key := ("fit", crowns.generator.hash)) not in tooth.derived:
        tooth.derived[key] = fit_to_mesh(tooth.mesh, crowns, tooth.frame, rounds=3)
    return tooth.derived[key]


def _anchor_and_size(crowns: CrownModel, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The crown's anchor, as a frame (4, 4) in its own, and its extents (3,)."""
    vertices = np.ascontiguousarray((crowns.decode(fit.code[None])[0] * fit.scale).T)
    low, high = vertices.min(1), vertices.max(1)
    return rigid.compose(np.eye(3), np.append((low + high)[:2] / 2, high[2] - ANCHOR_MM)), high - low


def _close_gaps(places: dict[int, np.ndarray], known: list[int], wanted: list[int], centres: np.ndarray) -> None:
    """Where another gap has closed, the teeth behind it belong further forward than their numbers say."""
    for (a, b), step in zip(pairwise(known), np.diff(centres, axis=0), strict=True):
        if slot(b) - slot(a) > 1 and not any(slot(a) < slot(tooth) < slot(b) for tooth in wanted):
            usual = (places[b] - places[a])[:3, 3]
            closed = usual * max(0.0, 1 - float(np.linalg.norm(step) / np.linalg.norm(usual)))
            for tooth, place in places.items():
                if slot(a) + slot(b) > 2 * MIDLINE and slot(tooth) >= slot(b):
                    place[:3, 3] -= closed
                elif slot(a) + slot(b) <= 2 * MIDLINE and slot(tooth) <= slot(a):
                    place[:3, 3] += closed


def _carried(known: list[int], wanted: list[int], departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation (wanted, 9) of the process, given its values (known, 9)."""
    along, count = np.array([slot(tooth) - MIDLINE for tooth in (*known, *wanted)]), len(known)
    apart, mirrored_apart = along[:, None] - along, along[:, None] + along
    nearby, mirrored_nearby = (np.exp(-0.5 * (distance / NEARBY) ** 2) for distance in (apart, mirrored_apart))
    means, spreads = [], []
    for values, sign, (arch, near, twin, own) in zip(
        departures.T, MIRROR_SIGNS, (*[SHIFT_MM] * 3, *[TURN] * 3, *LOG_SIZE), strict=True
    ):
        symmetric = arch**2 * (nearby + sign * mirrored_nearby) + twin**2 * (
            (apart == 0) + sign * (mirrored_apart == 0)
        )
        covariance, noise = symmetric + near**2 * nearby, np.full(count, own**2)
        for _ in range(3):
            precision = np.linalg.inv(covariance[:count, :count] + np.diag(noise))
            surprise = precision @ values / np.diag(precision)  # each tooth against what the others say of it
            noise = own**2 + (surprise**2 - OUTLIER**2 * (own**2 + twin**2)).clip(0)
        gain = covariance[count:, :count] @ precision
        means.append(gain @ values)
        spreads.append(np.sqrt(np.diag(covariance[count:, count:] - gain @ covariance[:count, count:]) + own**2))
    return np.transpose(means), np.transpose(spreads)


def _into_contact(departures: dict[int, np.ndarray], wanted: list[int], spreads: np.ndarray) -> np.ndarray:
    """The shifts and turns (wanted, 6) that best trade the crown_priors poses against contact points that meet."""
    rows, slips = [], []
    for pair in pairwise(sorted(departures, key=slot)):
        if slot(pair[1]) - slot(pair[0]) == 1 and set(pair) & set(wanted):
            point, across = _contact(*pair)
            row, slip = np.zeros((2, len(wanted), 6)), np.zeros(2)
            for tooth, sign in zip(pair, (1, -1), strict=True):
                crown = mean_crown(tooth)
                arm = point - (crown.place @ (0, 0, crown.points[:, 2].max() - ANCHOR_MM, 1))[:3]
                moving = sign * rigid_slopes(arm, across)
                slip += moving @ departures[tooth][:6]
                if tooth in wanted:
                    row[:, wanted.index(tooth)] = moving
            rows.append(row.reshape(2, -1))
            slips.append(slip)
    if not rows:
        return np.zeros((len(wanted), 6))
    jacobian, slip, variances = np.vstack(rows), np.hstack(slips), spreads[:, :6].ravel() ** 2
    explained = jacobian * variances @ jacobian.T
    # A contact point that lies far from where the arch has it belongs to a displaced neighbour, and pulls less.
    noise = CONTACT_SLIP_MM**2 + (slip**2 - np.diag(explained) - CONTACT_SLIP_MM**2).clip(0) / OUTLIER
    return -(variances * (np.linalg.solve(explained + np.diag(noise), slip) @ jacobian)).reshape(-1, 6)


def _contact(a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
    """Where two mean crowns meet in jaw coordinates, and two directions (2, 3) across the line between them."""
    one, other = (rigid.move(mean_crown(tooth).place, mean_crown(tooth).points) for tooth in (a, b))
    line = other.mean(0) - one.mean(0)
    facing = np.vstack([one[np.argsort(-one @ line)[:20]], other[np.argsort(other @ line)[:20]]])
    return facing.mean(0), np.linalg.svd(line[None])[2][1:]
