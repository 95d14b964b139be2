"""Everything a user can choose about a plan, with the defaults."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Real
from pathlib import PureWindowsPath
from typing import Any, cast

import numpy as np

from . import fdi, rigid
from .errors import BadInput, fault
from .movements import amounts_of
from .records import Record, merged, without

MAX_STAGES = 200
METHODS = ("diffusion", "optimize", "interpolate")
PATTERNS = ("simultaneous", "space-first", "sequential", "anterior-first")
# What it means when the target has a whole jaw elsewhere. `auto`: other coordinates, and Cuspid asks if in doubt.
# `skeletal`: surgery or a bite jump moves the jaw, and the aligners do not. `dental`: the teeth go all that way.
JAW_MOVEMENTS = ("auto", "skeletal", "dental")
FACINGS = ("buccal", "mesial", "lingual", "distal")  # where a tooth's cheek or lip side points at the start
_CHOICES = {"method": METHODS, "pattern": PATTERNS, "jaw_movement": JAW_MOVEMENTS}
_BY_TOOTH = ("tooth_limits", "delay", "extract", "moves", "facing")


# Values come from scripts and from files edited by hand. Each is stored as the plain type that JSON can hold.
def _whole(name: str, value: Any) -> int:
    if not (isinstance(value, Real) and value % 1 == 0):
        raise BadInput(f"{name} cannot be {value!r}. Give a whole number.")
    return int(cast(int, value))


def _teeth(name: str, teeth: Iterable[Any]) -> tuple[int, ...]:
    if isinstance(teeth, str) or not isinstance(teeth, Iterable):
        raise BadInput(f"{name} cannot be {teeth!r}. Give a list of teeth, such as [16, 26].")
    return tuple(fdi.checked(_whole(f"A tooth in {name}", tooth)) for tooth in teeth)


def _keep_amounts(options: object, *names: str, above_zero: bool = False) -> None:
    for name in names:
        value = getattr(options, name)
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (above_zero and not value):
            raise BadInput(f"{name} cannot be {value!r}. Give a number {'above' if above_zero else 'from'} zero.")
        vars(options)[name] = float(value)


def _only(data: Record, kind: Any) -> Record:
    """The entries that are fields of the dataclass `kind`."""
    return {name: value for name, value in data.items() if name in {it.name for it in fields(kind) if it.repr}}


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
        names = [name for name in vars(self) if name != "surface_mm" or self.surface_mm is not None]
        _keep_amounts(self, *names, above_zero=True)


@dataclass(frozen=True)
class SetupOptions:
    """How far automatic setup may go to find space."""

    canine_expansion_mm: float = 2.0
    molar_expansion_mm: float = 4.0
    incisor_advance_mm: float = 2.0
    molar_distalization_mm: float = 1.0
    close_gaps: tuple[int, ...] = ()  # missing teeth whose gap is closed; the others' gaps are kept
    arch_ipr_mm: float = 3.0  # the sum of an arch's listed enamel reduction
    molar_ipr_mm: float = 0.0  # at each contact behind a first molar's mesial side

    def __post_init__(self) -> None:
        _keep_amounts(self, *(name for name in vars(self) if name.endswith("_mm")))
        vars(self).update(close_gaps=_teeth("close_gaps", self.close_gaps))


@dataclass(frozen=True)
class AttachmentThresholds:
    """The total movements from which an attachment is suggested."""

    rotation_deg: float = 5.0
    extrusion_mm: float = 0.5
    tip_deg: float = 10.0

    def __post_init__(self) -> None:
        _keep_amounts(self, *vars(self))


@dataclass(frozen=True)
class Pin:
    """A pose, as in `Plan.poses`, that a tooth must have at a stage."""

    tooth: int
    stage: int
    pose: list[list[float]]

    def __post_init__(self) -> None:
        (tooth,), pose = _teeth("pins", [self.tooth]), np.asarray(self.pose, float)
        vars(self).update(tooth=tooth, stage=_whole("The stage of a pin", self.stage), pose=pose.tolist())
        if not 0 < self.stage < MAX_STAGES:
            raise BadInput(f"Tooth {self.tooth} is pinned at stage {self.stage}. Pin it from 1 to {MAX_STAGES - 1}.")
        if pose.ndim != 2 or not rigid.is_rigid(pose, tolerance=1e-4):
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
    keep_gaps: tuple[int, ...] = ()  # extracted teeth whose gap automatic setup keeps, for a pontic or an implant
    pins: tuple[Pin, ...] = ()
    moves: dict[int, dict[str, float]] = field(default_factory=dict)  # tooth → MOVEMENTS added to its target
    setup: SetupOptions = SetupOptions()
    attachments: AttachmentThresholds = AttachmentThresholds()
    days_per_stage: int = 14
    jaw_movement: str = "auto"  # one of JAW_MOVEMENTS
    facing: dict[int, str] = field(default_factory=dict)  # tooth → one of FACINGS, where its shape cannot tell
    unknown: Record = field(default_factory=dict, repr=False)  # see `from_stored`

    def __post_init__(self) -> None:
        self._make_plain()
        chosen = [(name, getattr(self, name), choices) for name, choices in _CHOICES.items()]
        for name, value, choices in chosen + [("facing", way, FACINGS) for way in self.facing.values()]:
            if value not in choices:
                raise BadInput(f"There is no {name} '{value}'. Choose from {', '.join(choices)}.")
        if self.stages is not None and not 1 <= self.stages <= MAX_STAGES:
            raise BadInput(f"A plan cannot have {self.stages} stages. Choose from 1 to {MAX_STAGES}.")
        if not 0 <= self.seed < 2**63:
            raise BadInput(f"The seed is {self.seed}. Give a whole number from 0 to 2^63 - 1.")
        if self.days_per_stage < 1:
            raise BadInput(f"A stage cannot last {self.days_per_stage} days. Give 1 or more.")
        for what, stages, first in (("delayed to", self.delay, 0), ("extracted at", self.extract, 1)):
            for tooth, stage in stages.items():
                if not first <= stage < MAX_STAGES:
                    raise BadInput(f"Tooth {tooth} is {what} stage {stage}. Choose from {first} to {MAX_STAGES - 1}.")

    def _make_plain(self) -> None:
        own = vars(self)
        own.update(seed=_whole("seed", self.seed), days_per_stage=_whole("days_per_stage", self.days_per_stage))
        own.update(stages=None if self.stages is None else _whole("stages", self.stages))
        _keep_amounts(self, "ipr_front_mm", "ipr_back_mm")
        own.update(model=self.model and os.fspath(self.model), lock=_teeth("lock", self.lock), pins=tuple(self.pins))
        own.update(keep_gaps=_teeth("keep_gaps", self.keep_gaps))
        if not isinstance(self.extract, Mapping):  # a list of teeth, as on the command line
            own["extract"] = dict.fromkeys(_teeth("extract", self.extract), 1)
        for name in _BY_TOOTH:
            if not isinstance(own[name], Mapping):
                raise BadInput(f"{name} cannot be {own[name]!r}. Give it by tooth, as a dictionary.")
            own[name] = dict(zip(_teeth(name, own[name]), own[name].values(), strict=True))
        for name in ("delay", "extract"):
            own[name] = {tooth: _whole(f"The stage in {name}", stage) for tooth, stage in own[name].items()}
        for tooth, move in self.moves.items():
            amounts_of(move)
            self.moves[tooth] = {name: float(amount) for name, amount in move.items()}

    @property
    def named_teeth(self) -> set[int]:
        """Every tooth that some control applies to."""
        by_tooth = (tooth for name in _BY_TOOTH for tooth in getattr(self, name))
        return {*by_tooth, *self.lock, *(pin.tooth for pin in self.pins)}

    @property
    def closed_gaps(self) -> set[int]:
        """The missing and extracted teeth whose gaps are meant to close."""
        return {*self.setup.close_gaps, *self.extract} - set(self.keep_gaps)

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
        unknown = data.pop("unknown")
        return merged(data | {name: {str(k): v for k, v in data[name].items()} for name in _BY_TOOTH}, unknown)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Settings":
        return cls().updated(data)

    @classmethod
    def from_stored(cls, data: Record) -> "Settings":
        """From a plan or a saved case. What a later Cuspid added is kept in `unknown`, and is written back."""
        known = _only(data, cls)
        for name, choices in _CHOICES.items():
            if isinstance(known.get(name), str) and known[name] not in choices:
                del known[name]
        for name, kind in (("limits", Limits), ("setup", SetupOptions), ("attachments", AttachmentThresholds)):
            known[name] = _only(data.get(name, {}), kind)
        known["tooth_limits"] = {tooth: _only(own, Limits) for tooth, own in data.get("tooth_limits", {}).items()}
        pins = data.get("pins", [])
        known["pins"] = type(pins)(_only(pin, Pin) for pin in pins)
        return replace(cls.from_dict(known), unknown=without(data, known))

    def without_folders(self) -> "Settings":
        """As a plan keeps them, with only the model's name: paths name people."""
        return replace(self, model=self.model and PureWindowsPath(self.model).name)

    def require_teeth_among(self, teeth: Iterable[int]) -> None:
        if absent := self.named_teeth - set(teeth):
            raise BadInput(f"The settings name {fdi.listed(absent)}, which the case lacks. Check the numbers.")

    def require_consistent(self) -> None:
        """Of two controls that contradict each other, neither may win in silence."""
        for teeth, others, what in (
            (self.lock, self.extract, "locked and extracted"),
            (self.extract, self.moves, "extracted and moved"),
            (self.lock, self.moves, "locked and moved"),
            (self.extract, self.delay, "extracted and delayed"),
            (self.keep_gaps, self.setup.close_gaps, "kept as a gap and closed up"),
        ):
            if both := set(teeth) & set(others):
                raise BadInput(
                    f"The settings have {fdi.listed(both)} both {what}. Remove one of the two.",
                    faults=[fault("controls", both, f"it is both {what}")],
                )

    def require_known(self) -> None:
        """A plan made without such a setting might do just what it forbids."""
        if self.unknown:
            raise BadInput(
                f"These settings are of a later Cuspid: {json.dumps(self.unknown):.200}. Update Cuspid to use them."
            )

    def updated(self, data: dict[str, Any]) -> "Settings":
        """With what the plain `data` names changed. A group, such as `limits`, keeps the values that it leaves out."""
        try:
            given = {**data}
            if odd := given.keys() - {setting.name for setting in fields(self) if setting.repr}:
                raise TypeError(f"there is no setting '{min(odd)}'")
            for name in _BY_TOOTH:
                if isinstance(given.get(name), dict):
                    given[name] = {int(tooth): value for tooth, value in given[name].items()}
            for name in ("limits", "setup", "attachments"):
                given[name] = replace(getattr(self, name), **given.get(name, {}))
            if "tooth_limits" in given:
                own = given["tooth_limits"]
                given["tooth_limits"] = {tooth: replace(given["limits"], **own[tooth]) for tooth in own}
            else:  # a tooth's own limits are those that differ from the case's
                for tooth, limits in self.tooth_limits.items():
                    own = {name: value for name, value in vars(limits).items() if value != getattr(self.limits, name)}
                    given.setdefault("tooth_limits", {})[tooth] = replace(given["limits"], **own)
            if "pins" in given:
                given["pins"] = [Pin(**pin) for pin in given["pins"]]
            return replace(self, **given)
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
            known = ", ".join(setting.name for setting in fields(self) if setting.repr)
            raise BadInput(f"The settings cannot be read: {error}. The settings are {known}.") from error
