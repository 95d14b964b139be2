"""What a clinician must know of a plan. All is worked out from the plan, so no edit can lose what still holds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cuspid.anatomy.jaw import TURNED_DEG, turns_in_arch
from cuspid.teeth.tooth import Tooth
from cuspid_shared import fdi
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Analysis, Finding, Measurements

from .bite import OVERBITE_MM, OVERJET_MM
from .extremes import extremes
from .jaw_relation import JawRelation
from .measurements import analyse, measured, row_groups
from .row import Row, gap_widths_mm, missing_between, place_of
from .superimposition import FEWEST_OF_A_JAW, amount_of

WORTH_TELLING_MM = 0.5
OPEN_CONTACT_MM = 0.2
WAYS_TO_GAIN_ROOM = "To gain room, allow more expansion, incisor advance, distalization or IPR, or extract."
MOVED_JAW_MM = 2.5  # treatment leaves some tooth of a whole arch nearly where it was


def with_findings(
    plan: Plan, teeth: dict[int, Tooth], relation: JawRelation, before: Measurements | None = None
) -> Plan:
    """The plan with its analysis and its findings worked out anew. `before` saves measuring the start again."""
    last = {tooth: poses[-1] for tooth, poses in plan.poses.items() if plan.present(tooth)[-1]}
    before = before or analyse(teeth, dict.fromkeys(plan.poses, np.eye(4)), relation.in_bite)
    groups = row_groups(teeth, last, relation.in_bite)
    after = measured(teeth, last, groups)
    findings = [finding("bite-not-checked", "warning", (), relation.note)] if relation.note else []
    findings += extremes(plan)
    findings += moved_jaws(
        {tooth: (frame, last[tooth] @ frame) for tooth, frame in plan.frames.items() if tooth in last}
    )
    findings += [*_superimposed(plan), *_turned_teeth(plan, last), *_heavy_bite(plan), *shortfalls(after, plan.stages)]
    findings += spaces([row for rows in groups for row in rows], plan.settings.closed_gaps, plan.stages)
    findings += [
        *ipr_totals({(min(it["teeth"]), max(it["teeth"])): it["mm"] for it in plan.ipr}),
        *_estimated_ipr(plan),
        *lost_pontics(plan),
    ]
    findings.sort(key=lambda each: each["level"] != "warning")
    return replace(plan, analysis=Analysis(before=before, after=after), findings=findings).with_scans(plan.scans)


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
                "movement. If it is the jaw that moves, set the jaw movement to skeletal."
            )
            yield finding("moved-jaw", "warning", teeth, text)


def shortfalls(finish: Measurements, stage: int | None = None) -> Iterator[Finding]:
    """What keeps an arrangement, at that `stage`, from being a finished case."""
    for arch in fdi.ARCHES:
        if (crowding := finish.get(f"{arch}_crowding_mm", 0)) >= WORTH_TELLING_MM:
            text = f"{crowding:.1f} mm of crowding remains in the {arch} arch. {WAYS_TO_GAIN_ROOM}"
            yield finding("crowding", "note", (), text, stage)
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


def spaces(rows: Iterable[Row], closed_gaps: Iterable[int], stage: int | None = None) -> Iterator[Finding]:
    """The gaps that stay for missing teeth, and the contacts that stay open."""
    to_close = set(map(place_of, closed_gaps))
    for row in rows:
        each = zip(pairwise(row.teeth), row.adjoining, row.gaps_mm, gap_widths_mm(row.points), strict=True)
        for pair, is_adjoining, gap_mm, width_mm in each:
            if not is_adjoining and (kept := set(missing_between(*pair)) - to_close):
                text = f"A gap of {width_mm:.1f} mm is kept for missing {fdi.listed(kept)}."
                yield finding("gap", "note", pair, text, stage)
            elif gap_mm > OPEN_CONTACT_MM:
                text = f"A space of {gap_mm:.1f} mm remains between {fdi.listed(pair)}."
                yield finding("space", "note", pair, text, stage)


def lost_pontics(plan: Plan) -> Iterator[Finding]:
    for record in plan.pontics:
        if not all(record["visible"][-1:]):
            tooth, shown = record["tooth"], np.flatnonzero(record["visible"])
            stage = int(shown.max(initial=-1)) + 1
            text = f"The pontic for {tooth} has no room from stage {stage} on, and the plan ends without it."
            yield finding("lost-pontic", "warning", [tooth], text, stage)


def beyond(value: float | None, normal: tuple[float, float]) -> float:
    """How far a measurement lies above its range, or below it as a negative number."""
    return 0.0 if value is None else round(value - min(max(value, normal[0]), normal[1]), 2)


def _superimposed(plan: Plan) -> Iterator[Finding]:
    motions = plan.superimposed
    jaws = {f"target's {arch} jaw": (fdi.along_arch(plan.frames, arch), motions.get(arch)) for arch in fdi.ARCHES}
    if len(motions) == 2 and motions["upper"] == motions["lower"]:
        jaws = {"whole target": (list(plan.frames), motions["upper"])}
    for what, (teeth, motion) in jaws.items():
        if teeth and motion:
            amount = amount_of(np.array(motion), np.array([plan.frames[tooth] for tooth in teeth]))
            text = f"The {what} lay {amount} from the start, and was superimposed on it. The aligners leave that out."
            yield finding("superimposed", "warning", teeth, text)


def _turned_teeth(plan: Plan, last: dict[int, np.ndarray]) -> Iterator[Finding]:
    starts = turns_in_arch(plan.frames)
    for tooth, end in turns_in_arch({tooth: pose @ plan.frames[tooth] for tooth, pose in last.items()}).items():
        start_deg, end_deg = np.degrees(np.abs([starts[tooth], end]))
        if end_deg > TURNED_DEG:
            text = f"Tooth {tooth} ends rotated by about {round(end_deg, -1):.0f}°."
            yield finding("rotated", "warning", [tooth], text, plan.stages)
        elif start_deg > TURNED_DEG:
            text = f"Tooth {tooth} starts rotated by about {round(start_deg, -1):.0f}°. Check which way it is turned."
            yield finding("rotated", "note", [tooth], text, 0)


def _heavy_bite(plan: Plan) -> Iterator[Finding]:
    if pairs := plan.check.get("biting_pairs"):
        teeth = {tooth for pair in pairs for tooth in pair}
        text = (
            f"The target drives the jaws up to {plan.check['bite_overlap_mm']:.1f} mm into each other, at "
            f"{fdi.listed(teeth)}. The mouth will not close so far: those teeth will prop the bite open."
        )
        yield finding("heavy-bite", "warning", teeth, text, plan.stages)


def ipr_totals(listed_mm: dict[tuple[int, int], float]) -> Iterator[Finding]:
    for arch in fdi.ARCHES:
        own = {pair: mm for pair, mm in listed_mm.items() if mm and fdi.arch_of(pair[0]) == arch}
        if (total_mm := round(sum(own.values()), 6)) >= WORTH_TELLING_MM:
            teeth = {tooth for pair in own for tooth in pair}
            yield finding("ipr", "note", teeth, f"The {arch} arch gains {total_mm:.1f} mm of its space from IPR.")


def _estimated_ipr(plan: Plan) -> Iterator[Finding]:
    if estimated := [contact for contact in plan.ipr if contact["estimated"]]:
        teeth = {tooth for contact in estimated for tooth in contact["teeth"]}
        text = f"The IPR at {fdi.listed(teeth)} rests on walls that the scan lacks. Measure it in the mouth first."
        yield finding("estimated-ipr", "warning", teeth, text, min(contact["stage"] for contact in estimated))
