"""What a plan lists beside its poses, held against the geometry. A stored plan may have been edited by hand."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from cuspid.analysis.row import IPR_STEP_MM
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import Fault, fault
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Ipr
from cuspid_shared.plan.pontic import pontics_of

from .clearance import TOLERANCE_MM, Clearance
from .target import SLACK_MM, deepened_mm

OFF_CENTRE_MM, OFF_AXIS = 3.0, np.radians(30)
OFF_SURFACE_MM = 0.3
PONTIC_DEPTH_MM, PONTIC_REACH_MM, PONTIC_POINTS = 0.6, 15.0, 200


def ipr_faults(clearance: Clearance, schedule: list[Ipr], listed: list[Ipr]) -> Iterator[Fault]:
    """Reduction that the `schedule` needs and is not listed in time, and reduction that is listed and not needed."""
    deepened = deepened_mm(clearance, across=False)
    for needed in schedule:
        exact_mm = deepened[min(needed["teeth"]), max(needed["teeth"])]
        if not any(_covers(entry, needed, exact_mm) for entry in listed):
            text = (
                f"{fdi.listed(needed['teeth'])} need {needed['mm']} mm of enamel reduction by stage {needed['stage']}"
            )
            yield fault("unlisted-ipr", needed["teeth"], text, needed["stage"])
    times = Counter(frozenset(entry["teeth"]) for entry in listed)
    completed = {tooth.fdi for tooth in clearance.problem.teeth if tooth.completed}
    due = {tuple(needed["teeth"]): needed["stage"] for needed in schedule}
    for entry in listed:
        pair = min(entry["teeth"]), max(entry["teeth"])
        needed_mm, wrong = deepened.get(pair, 0.0), None
        if times[frozenset(pair)] > 1:
            wrong = "more than once"
        elif not needed_mm or not 0 < entry["mm"] <= needed_mm + IPR_STEP_MM:
            wrong = f"as {entry['mm']:g} mm, and the teeth need {needed_mm:.2f} mm"
        elif pair not in due and entry["mm"] < needed_mm - TOLERANCE_MM:
            wrong = f"as {entry['mm']:g} mm, and the teeth overlap by {needed_mm:.2f} mm"
        elif entry["stage"] < 0:
            wrong = f"at stage {entry['stage']}"
        elif entry["estimated"] != bool(completed.intersection(pair)):
            wrong = "as estimated, and it is measured" if entry["estimated"] else "as measured, and it is an estimate"
        if wrong:
            yield fault("wrong-ipr", pair, f"enamel reduction between {fdi.listed(pair)} is listed {wrong}")


def stored_faults(plan: Plan, teeth: dict[int, Tooth]) -> list[Fault]:
    """`teeth` have the frames that their own meshes give."""
    parts = (
        _stage_faults(plan),
        _frame_faults(plan, teeth),
        _attachment_faults(plan, teeth),
        _pontic_faults(plan, teeth),
    )
    return [each for part in parts for each in part]


def _covers(entry: Ipr, needed: Ipr, exact_mm: float) -> bool:
    enough = entry["stage"] <= needed["stage"] and entry["mm"] >= exact_mm - TOLERANCE_MM - SLACK_MM
    return enough and sorted(entry["teeth"]) == needed["teeth"]


def _stage_faults(plan: Plan) -> Iterator[Fault]:
    listed = [(entry["tooth"], entry["stage"]) for entry in plan.extractions]
    events = [("wrong-extraction", [tooth], "the extraction of", stage, 1) for tooth, stage in listed]
    events += [("wrong-ipr", entry["teeth"], "enamel reduction between", entry["stage"], 0) for entry in plan.ipr]
    for kind, own, what, stage, first in events:
        if not first <= stage <= plan.stages:
            yield fault(kind, own, f"{what} {fdi.listed(own)} is listed at stage {stage} of {plan.stages}")
    if unlike := {tooth for tooth, _ in set(listed) ^ set(plan.settings.extract.items())}:
        yield fault("wrong-extraction", unlike, f"the list and the settings differ on extracting {fdi.listed(unlike)}")


def _frame_faults(plan: Plan, teeth: dict[int, Tooth]) -> Iterator[Fault]:
    """The limits are measured in the frames, so a false frame would hide a step that passes one."""
    for tooth, frame in plan.frames.items():
        off = rigid.inverse(teeth[tooth].frame) @ frame
        if np.linalg.norm(off[:3, 3]) > OFF_CENTRE_MM or off[2, 2] < np.cos(OFF_AXIS):
            yield fault("wrong-frame", [tooth], f"the frame of tooth {tooth} is not that of its crown")


def _attachment_faults(plan: Plan, teeth: dict[int, Tooth]) -> Iterator[Fault]:
    for entry in plan.attachments:
        tooth, place = entry["tooth"], np.array(entry["place"])
        (distance,), (normal,) = teeth[tooth].solid.signed_distance(place[None, :3, 3])
        if entry.get("accepted") and (abs(distance) > OFF_SURFACE_MM or normal @ place[:3, 1] < 0):
            yield fault("wrong-attachment", [tooth], f"the attachment of tooth {tooth} does not stand on it")


def _pontic_faults(plan: Plan, teeth: dict[int, Tooth]) -> Iterator[Fault]:
    for pontic in pontics_of(plan):
        points = pontic.mesh.vertices[:: max(len(pontic.mesh.vertices) // PONTIC_POINTS, 1)]
        for tooth in fdi.along_arch(plan.poses, fdi.arch_of(pontic.tooth)):
            relative = rigid.inverse(plan.poses[tooth]) @ pontic.matrices
            near = np.linalg.norm(relative[:, :3, 3] - teeth[tooth].frame[:3, 3], axis=1) < PONTIC_REACH_MM
            if len(stages := np.flatnonzero(near & pontic.visible & plan.present(tooth))):
                inside = -teeth[tooth].solid.signed_distance(rigid.move(relative[stages], points).reshape(-1, 3))[0]
                if inside.max() > PONTIC_DEPTH_MM or tooth == pontic.tooth:
                    stage = stages[inside.argmax() // len(points)]
                    text = f"the pontic for {pontic.tooth} stands in tooth {tooth} at stage {stage}"
                    yield fault("wrong-pontic", {tooth, pontic.tooth}, text, stage)
