"""Everything a user can choose about a plan, with the defaults."""

import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from . import fdi, rigid
from .errors import BadInput
from .movements import amounts_of

MAX_STAGES = 200
METHODS = ("diffusion", "optimize", "interpolate")
PATTERNS = ("simultaneous", "space-first", "sequential", "anterior-first")
_BY_TOOTH = ("tooth_limits", "delay", "extract", "moves")


def _require_amounts(options: object, *names: str) -> None:
    for name in names:
        if not 0 <= getattr(options, name) < math.inf:
            raise BadInput(f"{name} is {getattr(options, name)}. Give zero or more.")


@dataclass(frozen=True)
class Limits:
    """The most that one tooth may move in one stage, in its own frame."""

    horizontal_mm: float = 0.25
    vertical_mm: float = 0.15
    rotation_deg: float = 2.0
    tip_deg: float = 1.0
    torque_deg: float = 1.0
    surface_mm: float | None = None  # the step of any point of the tooth's surface

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is not None and not 0 < value < math.inf:
                raise BadInput(f"The limit {name} is {value}. Give a number above zero.")


@dataclass(frozen=True)
class SetupOptions:
    """How far automatic setup may go to find space."""

    canine_expansion_mm: float = 2.0
    molar_expansion_mm: float = 4.0
    incisor_advance_mm: float = 2.0
    molar_distalization_mm: float = 1.0
    close_gaps: tuple[int, ...] = ()  # missing teeth whose gap is closed; the others' gaps are kept

    def __post_init__(self) -> None:
        _require_amounts(
            self, "canine_expansion_mm", "molar_expansion_mm", "incisor_advance_mm", "molar_distalization_mm"
        )


@dataclass(frozen=True)
class AttachmentThresholds:
    """The total movements from which an attachment is suggested."""

    rotation_deg: float = 5.0
    extrusion_mm: float = 0.5
    tip_deg: float = 10.0

    def __post_init__(self) -> None:
        _require_amounts(self, *asdict(self))


@dataclass(frozen=True)
class Pin:
    """A pose, as in `Plan.poses`, that a tooth must have at a stage."""

    tooth: int
    stage: int
    pose: list[list[float]]

    def __post_init__(self) -> None:
        if not 0 < self.stage < MAX_STAGES:
            raise BadInput(f"Tooth {self.tooth} is pinned at stage {self.stage}. Pin it from 1 to {MAX_STAGES - 1}.")
        if not rigid.is_rigid(np.asarray(self.pose, float), tolerance=1e-4):
            raise BadInput(f"The pinned pose of tooth {self.tooth} is not rigid. Only move and turn the tooth.")


@dataclass(frozen=True)
class Settings:
    method: str = "diffusion"
    pattern: str = "simultaneous"
    stages: int | None = None  # None: as few as the limits and the pattern allow
    seed: int = 0
    model: str | None = None  # a trained motion model; None: the shipped one
    limits: Limits = Limits()
    tooth_limits: dict[int, Limits] = field(default_factory=dict)
    ipr_front_mm: float = 0.5
    ipr_back_mm: float = 1.0
    lock: tuple[int, ...] = ()
    delay: dict[int, int] = field(default_factory=dict)  # tooth → the last stage at which it is still at its start
    extract: dict[int, int] = field(default_factory=dict)  # tooth → the first stage without it
    pins: tuple[Pin, ...] = ()
    moves: dict[int, dict[str, float]] = field(default_factory=dict)  # tooth → MOVEMENTS added to its target
    setup: SetupOptions = SetupOptions()
    attachments: AttachmentThresholds = AttachmentThresholds()
    days_per_stage: int = 14

    def __post_init__(self) -> None:
        for name, value, choices in (("method", self.method, METHODS), ("pattern", self.pattern, PATTERNS)):
            if value not in choices:
                raise BadInput(f"There is no {name} '{value}'. Choose from {', '.join(choices)}.")
        if self.stages is not None and not 1 <= self.stages <= MAX_STAGES:
            raise BadInput(f"A plan cannot have {self.stages} stages. Choose from 1 to {MAX_STAGES}.")
        if not 0 <= self.seed < 2**63:
            raise BadInput(f"The seed is {self.seed}. Give a whole number from 0 to 2^63 - 1.")
        if self.days_per_stage < 1:
            raise BadInput(f"A stage cannot last {self.days_per_stage} days. Give 1 or more.")
        _require_amounts(self, "ipr_front_mm", "ipr_back_mm")
        for tooth in self.named_teeth:
            fdi.checked(tooth)
        for move in self.moves.values():
            amounts_of(move)
        for what, stages, first in (("delayed to", self.delay, 0), ("extracted at", self.extract, 1)):
            for tooth, stage in stages.items():
                if not first <= stage < MAX_STAGES:
                    raise BadInput(f"Tooth {tooth} is {what} stage {stage}. Choose from {first} to {MAX_STAGES - 1}.")

    @property
    def named_teeth(self) -> set[int]:
        """Every tooth that some control applies to."""
        by_tooth = (tooth for name in _BY_TOOTH for tooth in getattr(self, name))
        return {*by_tooth, *self.lock, *(pin.tooth for pin in self.pins)}

    def limits_of(self, tooth: int) -> Limits:
        return self.tooth_limits.get(tooth, self.limits)

    def ipr_cap_mm(self, one: int, other: int) -> float:
        """The most enamel that may be taken between two teeth."""
        if fdi.is_lower(one) != fdi.is_lower(other):
            return 0.0
        return self.ipr_front_mm if fdi.is_front(one) and fdi.is_front(other) else self.ipr_back_mm

    def to_dict(self) -> dict[str, Any]:
        """Plain data with text keys, fit for JSON and msgpack."""
        data = asdict(self)
        return data | {name: {str(k): v for k, v in data[name].items()} for name in _BY_TOOTH}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Settings":
        try:
            by_tooth = {name: {int(k): v for k, v in data.get(name, {}).items()} for name in _BY_TOOTH}
            setup = data.get("setup", {})
            nested: dict[str, Any] = {
                "limits": Limits(**data.get("limits", {})),
                "tooth_limits": {tooth: Limits(**limits) for tooth, limits in by_tooth["tooth_limits"].items()},
                "attachments": AttachmentThresholds(**data.get("attachments", {})),
                "lock": tuple(data.get("lock", ())),
                "pins": tuple(Pin(**pin) for pin in data.get("pins", ())),
                "setup": SetupOptions(**setup | {"close_gaps": tuple(setup.get("close_gaps", ()))}),
            }
            given: dict[str, Any] = data | by_tooth | nested
            return cls(**given)
        except (TypeError, ValueError, AttributeError) as error:
            known = ", ".join(setting.name for setting in fields(cls))
            raise BadInput(f"The settings cannot be read: {error}. The settings are {known}.") from error
