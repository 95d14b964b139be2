"""The report's tables. Each is written once, for the page and for its CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cuspid.files.spreadsheets import write_csv
from cuspid.staging.limits import limit_use, limit_vectors, steps_of
from cuspid_shared import fdi
from cuspid_shared.movements import MOVEMENTS, movement
from cuspid_shared.plan import Plan, analysis
from cuspid_shared.plan.pontic import pontics_of

from ..jaws import BONDING_STAGE
from ..printing.label import case_code

STILL = 0.02  # of a limit: a smaller step is rounding, not movement
CHECKED = {
    "arch_overlap_mm": "Most overlap added within a jaw (mm)",
    "bite_overlap_mm": "Most overlap added between the jaws, on the way or by the target (mm)",
    "limit_use": "Largest step, as a share of its limit",
    "surface_step_mm": "Largest step of any surface point (mm)",
    "path_mm": "Path of all teeth together (mm)",
    "bite_opening_mm": "Widest opening of the bite (mm)",
}
_UNITS = {"mm": "mm", "deg": "°"}


@dataclass(frozen=True)
class Table:
    name: str  # of its file
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    printed: bool = True

    def write_csv(self, folder: Path) -> Path:
        return write_csv(folder / f"{self.name}.csv", [self.columns, *self.rows])


def tables_of(plan: Plan, name: str) -> list[Table]:
    return [
        _findings(plan),
        _totals(plan),
        _staging(plan),
        _ipr(plan),
        _attachments(plan),
        _events(plan),
        _analysis(plan),
        _check(plan),
        _settings(plan, name),
    ]


def efforts(plan: Plan, tooth: int) -> np.ndarray:
    """For each step (stages,), the share of its tightest limit that the tooth uses."""
    steps = steps_of(plan.poses[tooth] @ plan.frames[tooth])
    use = limit_use(steps[None], limit_vectors([plan.settings.limits_of(tooth)]))[0].max(axis=-1)
    return np.where(use < STILL, 0, use)


def active_stages(plan: Plan) -> dict[fdi.Arch, int]:
    """For each arch that has teeth, the last stage at which one of them moves."""
    rows = {arch: fdi.along_arch(plan.poses, arch) for arch in fdi.ARCHES}
    return {arch: max(max(_moving(plan, tooth), default=0) for tooth in row) for arch, row in rows.items() if row}


def _moving(plan: Plan, tooth: int) -> list[int]:
    return (np.flatnonzero(efforts(plan, tooth)) + 1).tolist()


def _in_order(plan: Plan) -> list[int]:
    return [tooth for arch in fdi.ARCHES for tooth in fdi.along_arch(plan.poses, arch)]


def _heading(key: str) -> str:
    """'tip_deg' as 'Tip (°)'."""
    *words, unit = key.split("_")
    text = f"{' '.join(words)} ({_UNITS[unit]})" if unit in _UNITS else key.replace("_", " ")
    return text.capitalize().replace("Ipr", "IPR")


def _totals(plan: Plan) -> Table:
    rows = []
    for tooth in _in_order(plan):
        total = movement(tooth, *plan.poses[tooth][[0, -1]] @ plan.frames[tooth])
        moving = _moving(plan, tooth)
        stages = f"{moving[0]} to {moving[-1]}" if moving else "still" if plan.present(tooth)[-1] else "extracted"
        rows.append([tooth, *(total.round(2) + 0.0).tolist(), stages])
    signs = "; ".join(f"{key.partition('_')[0]}: {meaning}" for key, meaning in MOVEMENTS.items())
    caption = f"From start to finish, in each tooth's own axes, about the crown's centre. Positive means, for {signs}."
    return Table("totals", "Movements", ["Tooth", *map(_heading, MOVEMENTS), "Stages"], rows, caption)


def _staging(plan: Plan) -> Table:
    columns = ["Tooth", *(f"Stage {stage}" for stage in range(1, plan.stages + 1))]
    rows = [[tooth, *efforts(plan, tooth).round(2).tolist()] for tooth in _in_order(plan)]
    return Table("staging", "Staging", columns, rows, printed=False)


def _ipr(plan: Plan) -> Table:
    bases = "Measured on the meshes", "Estimated: measure in the mouth first"
    rows = [
        [" and ".join(map(str, entry["teeth"])), float(entry["mm"]), entry["stage"], bases[bool(entry["estimated"])]]
        for entry in sorted(plan.ipr, key=lambda entry: entry["stage"])
    ]
    caption = "Each amount is shared by both teeth, and must be done before the aligner of that stage is worn."
    return Table("ipr", "Enamel reduction (IPR)", ["Between", "Amount (mm)", "Before stage", "Basis"], rows, caption)


def _attachments(plan: Plan) -> Table:
    rows = [
        [
            record["tooth"],
            record.get("reason", ""),
            " × ".join(f"{record['size_mm'][axis]:g}" for axis in (0, 2, 1)),
            "Accepted" if record.get("accepted") else "Only suggested",
        ]
        for record in plan.attachments
    ]
    caption = f"Accepted ones are bonded with the template before stage {BONDING_STAGE}. The others are on no model."
    columns = ["Tooth", "Reason", "Width × height × thickness (mm)", "Status"]
    return Table("attachments", "Attachments", columns, rows, caption)


def _events(plan: Plan) -> Table:
    rows = [[entry["tooth"], "Extracted", f"before {entry['stage']}"] for entry in plan.extractions]
    for pontic in pontics_of(plan):
        shown = np.flatnonzero(pontic.visible)
        rows.append([pontic.tooth, "Pontic", f"{shown[0]} to {shown[-1]}" if len(shown) else "none: there is no room"])
    return Table("gaps", "Extractions and pontics", ["Tooth", "What", "Stages"], rows)


def _findings(plan: Plan) -> Table:
    rows = [[each["level"].capitalize(), each["text"]] for each in plan.findings]
    return Table("findings", "Findings", ["Level", "Finding"], rows)


def _analysis(plan: Plan) -> Table:
    rows = analysis.table(plan.analysis["before"], plan.analysis["after"])
    return Table("analysis", "Analysis", ["Measurement", "Before", "After"], rows)


def _check(plan: Plan) -> Table:
    rows = [
        ["Result", "Valid" if plan.valid else "Not valid"],
        ["Bite between the jaws", "Checked" if plan.check["bite_checked"] else "Not checked"],
        *([label, f"{dict(plan.check)[key]:.3f}"] for key, label in CHECKED.items()),
        *(["Note", note] for note in plan.other_notes),
    ]
    caption = "Run again for this export, at every stage, on the full meshes."
    return Table("check", "Validity check", ["Measure", "Value"], rows, caption)


def _settings(plan: Plan, name: str) -> Table:
    settings = plan.settings.without_folders().to_dict()
    model = settings["model"] or "shipped, trained on simulated cases"
    settings["model"] = model if settings["method"] == "diffusion" else "not used"
    settings["pins"] = [f"{pin.tooth} at stage {pin.stage}" for pin in plan.settings.pins]
    settings["stages"] = plan.stages
    rows = [["Patient", name]] if name else []
    rows.append(["Case code", case_code(plan)])
    rows += [[_heading(key), _in_words(value)] for key, value in settings.items() if value not in ({}, (), [])]
    return Table("settings", "Settings and model", ["Setting", "Value"], rows)


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        given = {key: part for key, part in value.items() if part not in (None, (), [])}
        return "; ".join(f"{_heading(key)}: {_in_words(part)}" for key, part in given.items())
    return ", ".join(map(_in_words, value)) if isinstance(value, list | tuple) else str(value)
