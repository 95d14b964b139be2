"""The records of a plan. They are the dictionaries of `plan.json`, so fields of a later Cuspid stay in them."""

from typing import Any, NotRequired, TypedDict

from ..errors import Fault
from ..records import Record

Matrix = list[list[float]]
Measurements = dict[str, Any]  # keyed as `analysis.LABELS`


class Ipr(TypedDict):
    """Enamel to take between two teeth, before the aligner of `stage`."""

    teeth: list[int]
    mm: float
    stage: int
    estimated: bool  # it rests on a completed wall


class Extraction(TypedDict):
    tooth: int
    stage: int  # the first without it


class Attachment(TypedDict):
    tooth: int
    kind: NotRequired[str]
    reason: NotRequired[str]
    place: Matrix  # on the initial mesh, with y out of the tooth
    size_mm: list[float]
    accepted: NotRequired[bool]


class PonticRecord(TypedDict):
    """`Pontic` has it as arrays."""

    format: int
    tooth: int
    shape: Record
    poses: list[Any]
    scales: list[Any]
    visible: list[bool]
    mesh: dict[str, Any]


class ScanRecord(TypedDict):
    """How the teeth were cut from a scan. Triangles' values are a byte each, deflated and in base 64."""

    mesh: str  # its hash
    labels: str
    smooth: bool  # the margins run across the triangles
    unsure: list[int]
    reasons: dict[str, str]  # by tooth, keys of `doubts.REASONS`
    corrected: str | None  # 1 where a person has settled the label


class Finding(TypedDict):
    """What a clinician must know of a plan."""

    kind: str
    level: str  # 'warning' or 'note'
    teeth: list[int]
    stage: NotRequired[int | None]
    text: str


class Check(TypedDict, total=False):
    """What the check of validity measured."""

    arch_overlap_mm: float
    bite_overlap_mm: float  # on the way, or in the target
    biting_pairs: list[list[int]]  # upper and lower teeth that the target drives into each other
    limit_use: float
    surface_step_mm: float
    path_mm: float
    bite_opening_mm: float
    bite_checked: bool
    violations: list[Fault]  # the plan is valid only if there are none
    faults: list[str]  # their texts


class Analysis(TypedDict, total=False):
    before: Measurements
    after: Measurements
