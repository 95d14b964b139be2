"""What a clinician must know of a plan. All is worked out from the plan, so no edit can lose what still holds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from cuspid.teeth.tooth import Tooth
from cuspid_shared import fdi
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Analysis, Finding, Measurements

from .bite import OVERBITE_MM, OVERJET_MM
from .jaw_relation import JawRelation
from .measurements import analyse

WORTH_TELLING_MM = 0.5
MOVED_JAW_MM, FEWEST_OF_A_JAW = 2.5, 8  # treatment leaves some tooth of a whole arch nearly where it was


def with_findings(
    plan: Plan, teeth: dict[int, Tooth], relation: JawRelation, before: Measurements | None = None
) -> Plan:
    """The plan with its analysis and its findings worked out anew. `before` saves measuring the start again."""
    last = {tooth: poses[-1] for tooth, poses in plan.poses.items() if plan.present(tooth)[-1]}
    before = before or analyse(teeth, dict.fromkeys(plan.poses, np.eye(4)), relation.in_bite)
    after = analyse(teeth, last, relation.in_bite)
    findings = [finding("bite-not-checked", "warning", (), relation.note)] if relation.note else []
    findings += moved_jaws(
        {tooth: (frame, last[tooth] @ frame) for tooth, frame in plan.frames.items() if tooth in last}
    )
    findings += [*shortfalls(after, plan.stages), *_estimated_ipr(plan)]
    findings.sort(key=lambda each: each["level"] != "warning")
    return replace(plan, analysis=Analysis(before=before, after=after), findings=findings)


def finding(kind: str, level: str, teeth: Iterable[int], text: str, stage: int | None = None) -> Finding:
    return Finding(kind=kind, level=level, teeth=sorted(teeth), stage=stage, text=text)


def moved_jaws(ends: dict[int, tuple[np.ndarray, np.ndarray]]) -> Iterator[Finding]:
    """Jaws that seem to lie elsewhere in the target, going by each tooth's first and last frame."""
    for arch in fdi.ARCHES:
        teeth = fdi.along_arch(ends, arch)
        moved_mm = [np.linalg.norm((ends[tooth][1] - ends[tooth][0])[:3, 3]) for tooth in teeth]
        if len(teeth) >= FEWEST_OF_A_JAW and (least_mm := np.min(moved_mm)) > MOVED_JAW_MM:
            text = (
                f"The target moves every {arch} tooth by {least_mm:.1f} mm or more, and all of that counts as tooth "
                "movement. If it is the jaw that moved, align it with the start first."
            )
            yield finding("moved-jaw", "warning", teeth, text)


def shortfalls(finish: Measurements, stage: int | None = None) -> Iterator[Finding]:
    """What keeps an arrangement, at that `stage`, from being a finished case."""
    for arch in fdi.ARCHES:
        if (crowding := finish.get(f"{arch}_crowding_mm", 0)) >= WORTH_TELLING_MM:
            yield finding("crowding", "note", (), f"{crowding:.1f} mm of crowding remains in the {arch} arch.", stage)
    for name, normal in (("overjet", OVERJET_MM), ("overbite", OVERBITE_MM)):
        if abs(beyond(value := finish.get(f"{name}_mm"), normal)) >= WORTH_TELLING_MM:
            text = f"An {name} of {value:.1f} mm remains; about {np.mean(normal):.0f} mm is usual."
            yield finding(name, "note", (), text, stage)
    if (shift := finish.get("midline_shift_mm", 0)) >= WORTH_TELLING_MM:
        yield finding("midline", "note", (), f"The midlines remain {shift:.1f} mm apart.", stage)
    if crossed := finish.get("crossbite_teeth"):
        yield finding("crossbite", "warning", crossed, f"A crossbite remains at {fdi.listed(crossed)}.", stage)
    if apart := finish.get("open_bite_teeth"):
        yield finding("open-bite", "warning", apart, f"The bite stays open at {fdi.listed(apart)}.", stage)


def beyond(value: float | None, normal: tuple[float, float]) -> float:
    """How far a measurement lies above its range, or below it as a negative number."""
    return 0.0 if value is None else round(value - min(max(value, normal[0]), normal[1]), 2)


def _estimated_ipr(plan: Plan) -> Iterator[Finding]:
    if estimated := [contact for contact in plan.ipr if contact["estimated"]]:
        teeth = {tooth for contact in estimated for tooth in contact["teeth"]}
        text = f"The IPR at {fdi.listed(teeth)} rests on walls that the scan lacks. Measure it in the mouth first."
        yield finding("estimated-ipr", "warning", teeth, text, min(contact["stage"] for contact in estimated))
