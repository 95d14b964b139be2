"""Which side of each tooth is the cheek's: by the user's word, by the target, or by the shape. Failing those, ask."""

from collections.abc import Mapping

import numpy as np

from cuspid.anatomy.jaw import turns_in_arch
from cuspid.workspace import Workspace
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Option, fault
from cuspid_shared.settings import FACINGS, Settings

from .contact_walls import with_agreeing_walls
from .preparation import with_turned_frame
from .tooth import Tooth

SAME_SIDE, ALIGNED, BACKWARD = np.radians([60, 40, 120])
DEROTATED = np.radians(30)
STILL = 1e-4


def faced(
    teeth: dict[int, Tooth], settings: Settings, target: Mapping[int, np.ndarray] | None, workspace: Workspace
) -> dict[int, Tooth]:
    """The teeth with frames that face the right way, or `BadInput` if that is open for one that is to move."""
    target, frames = target or {}, {number: tooth.frame for number, tooth in teeth.items()}
    starts = turns_in_arch(frames)
    ends = turns_in_arch({number: target[number] @ frame for number, frame in frames.items() if number in target})
    turns, unknown = {}, []
    for number, tooth in teeth.items():
        is_still = (
            number in target and np.abs(target[number] - np.eye(4)).max() < STILL and number not in settings.moves
        )
        is_held = is_still or number in settings.lock or number in settings.extract
        end = ends.get(number, np.nan)
        if number in settings.facing:
            # The frames' x points mesially or distally by quadrant, and a positive turn takes y toward -x.
            told = -fdi.mesial_sign(number) * FACINGS.index(settings.facing[number]) * np.pi / 2
            if abs(turn := _wrapped(told - starts[number])) > SAME_SIDE:
                turns[number] = turn
        elif _target_overrules(tooth, starts[number], end):
            turns[number] = -end
        elif tooth.is_doubtful and not is_held and not abs(end) < ALIGNED:
            unknown.append(number)
    if unknown:
        raise BadInput(
            f"The shape of {fdi.listed(unknown)} does not tell which way it faces, and it may be strongly rotated. "
            f"Say where its cheek side points now ({', '.join(FACINGS)}) with ",
            Option("facing"),
            ".",
            faults=[fault("facing", unknown, "its shape does not tell which way it faces")],
        )
    return _turned(teeth, turns, workspace)


def faced_like(teeth: dict[int, Tooth], frames: Mapping[int, np.ndarray], workspace: Workspace) -> dict[int, Tooth]:
    """The teeth, facing as a plan's `frames` have them."""
    turns = {}
    for number in teeth.keys() & frames.keys():
        x, y, _ = frames[number][:3, 1] @ teeth[number].frame[:3, :3]
        if abs(turn := np.arctan2(-x, y)) > ALIGNED:
            turns[number] = turn
    return _turned(teeth, turns, workspace)


def _turned(teeth: dict[int, Tooth], turns: dict[int, float], workspace: Workspace) -> dict[int, Tooth]:
    turned = {number: with_turned_frame(teeth[number], turn, workspace) for number, turn in turns.items()}
    return with_agreeing_walls(teeth | turned) if turned else teeth


def _target_overrules(tooth: Tooth, start: float, end: float) -> bool:
    """By its frame the tooth starts and ends so turned. Nobody turns one to the tongue, or far out of a good place."""
    if fdi.position(tooth.fdi) <= 2 and not tooth.is_doubtful:  # there is no mistaking an incisor's lip side
        return False
    turn = abs(_wrapped(end - start))
    if abs(end) > BACKWARD:
        return tooth.is_doubtful or turn > DEROTATED
    return abs(end) > SAME_SIDE and abs(start) < ALIGNED and turn > SAME_SIDE


def _wrapped(angle: float) -> float:
    return (angle + np.pi) % (2 * np.pi) - np.pi
