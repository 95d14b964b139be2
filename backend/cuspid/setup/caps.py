"""The user's caps on where space may come from. Each holds at the crown's centre and at its tip."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cuspid.analysis.row import IPR_FROM_MM, is_molar
from cuspid.teeth.landmarks import CENTRE, TIP
from cuspid_shared import fdi
from cuspid_shared.settings import Settings, SetupOptions

from . import priorities
from .arrangement import Arrangement
from .solver import FAR, Goals

MARGIN_MM = 0.02  # for what the last step's straight-line estimate leaves out
SLACK_MM = 0.005
ARCH_RADIUS_MM, DRIFT_MM = 15.0, 0.1
MOST_TURN_DEG = 5.0
_HELD = [TIP, CENTRE]


@dataclass(frozen=True)
class Cap:
    name: str
    most_mm: float
    used_mm: np.ndarray  # (..., N), one for each place where it is measured


def caps(now: Arrangement, start: Arrangement, options: SetupOptions) -> list[Cap]:
    numbers = now.dentition.numbers
    moved = (now.points - start.points)[..., _HELD, :]

    def shifts(teeth: list[int], direction: np.ndarray) -> np.ndarray:
        along = (moved[..., [numbers.index(n) for n in teeth], :, :] * direction[..., None, :]).sum(-1)
        return along.reshape(*along.shape[:-2], -1)

    def widening(teeth: list[int]) -> np.ndarray:
        """Between twins; a tooth without its twin counts twice."""
        paired = [n for n in teeth if fdi.is_left(n) and fdi.mirrored(n) in teeth]
        left, right = [numbers.index(n) for n in paired], [numbers.index(fdi.mirrored(n)) for n in paired]
        after, before = (
            np.linalg.norm((at.points[..., left, :, :] - at.points[..., right, :, :])[..., _HELD, :], axis=-1)
            for at in (now, start)
        )
        alone = [n for n in teeth if fdi.mirrored(n) not in teeth]
        outward = np.array([2 if fdi.is_left(n) else -2 for n in alone])[:, None] * (1, 0, 0)
        return np.concatenate([(after - before).reshape(*after.shape[:-2], -1), shifts(alone, outward)], axis=-1)

    def advance(teeth: list[int]) -> np.ndarray:
        """Of each central incisor, and of the incisors on average: a lateral one may come from far behind the row."""
        each = shifts([n for n in teeth if fdi.position(n) == 1], forward)
        total = shifts(teeth, forward).reshape(*moved.shape[:-3], len(teeth), len(_HELD)).sum(-2)
        return np.concatenate([each, total / max(len(teeth), 1)], axis=-1)

    incisors = [[n for n in fdi.along_arch(numbers, arch) if fdi.position(n) <= 2] for arch in fdi.ARCHES]
    canines = [n for n in numbers if fdi.position(n) == 3 and fdi.is_lower(n)]
    molars = [n for n in numbers if is_molar(n)]
    forward = np.array([0.0, 0.0, 1.0])
    return [
        Cap("lower canine expansion", options.canine_expansion_mm, widening(canines)),
        Cap("molar expansion", options.molar_expansion_mm, widening(molars)),
        Cap("incisor advance", options.incisor_advance_mm, np.concatenate(list(map(advance, incisors)), axis=-1)),
        Cap("molar distalization", options.molar_distalization_mm, shifts(molars, -forward)),
    ]


def cap_goals(now: Arrangement, start: Arrangement, options: SetupOptions) -> Iterator[Goals]:
    for cap in caps(now, start, options):
        yield Goals(cap.used_mm, -FAR, max(cap.most_mm - MARGIN_MM, 0), priorities.CAP)


def is_allowed(now: Arrangement, settings: Settings) -> bool:
    """Whether every cap holds, on the exact surfaces, and no overlap has grown by more than a target may add."""
    if any((cap.used_mm > cap.most_mm + SLACK_MM).any() for cap in caps(now, now.dentition.start, settings.setup)):
        return False
    if any(mm > max(contact_cap_mm(pair, settings) + SLACK_MM, IPR_FROM_MM) for pair, mm in now.added_mm.items()):
        return False
    return all(arch_ipr_mm(now, arch) <= settings.setup.arch_ipr_mm + SLACK_MM for arch in fdi.ARCHES)


def contact_cap_mm(pair: tuple[int, int], settings: Settings) -> float:
    """The most enamel that setup takes between two teeth."""
    is_behind = max(map(fdi.position, pair)) > 6
    return min(settings.ipr_cap_mm(*pair), settings.setup.molar_ipr_mm if is_behind else np.inf)


def arch_ipr_mm(now: Arrangement, arch: fdi.Arch) -> float:
    return sum(mm for pair, mm in now.listed_mm.items() if fdi.arch_of(pair[0]) == arch)


def steady_plane(now: Arrangement, start: Arrangement, *, anchored: bool) -> Iterator[Goals]:
    """The dentition as a whole neither tilts nor turns, which is a way around the caps unless molars anchor it."""
    centres, moved = start.points[:, CENTRE], (now.points - start.points)[..., CENTRE, :]
    x, _, z = (centres - centres.mean(0)).T / ARCH_RADIUS_MM
    moments = [moved[..., 1] @ z, moved[..., 1] @ x, moved[..., 0] @ z]
    if not anchored:
        yield Goals(np.stack(moments, axis=-1) / len(centres), -DRIFT_MM, DRIFT_MM, priorities.STEADY_PLANE)
    turn_mm, most_mm = ARCH_RADIUS_MM * now.plane[..., (2, 0, 1), (1, 2, 0)], ARCH_RADIUS_MM * np.radians(MOST_TURN_DEG)
    yield Goals(turn_mm, -most_mm, most_mm, priorities.ARCH_SHAPE)
