"""Everything that `cuspid export` and the Export button write."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from cuspid.intake import write_stl
from cuspid.intake.case import Case
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared.delivery.folders import replacing_export
from cuspid_shared.errors import BadInput, NoValidPlan, Option, fault, first_few
from cuspid_shared.files.exports import MODELS_INDEX, REPORT, checksum
from cuspid_shared.plan import UNSURE, Plan
from cuspid_shared.progress import Progress, part_of, silent

from .animation import animation_of
from .printing.label import case_code
from .printing.models import StageModels
from .report.page import report_html
from .report.tables import tables_of
from .treatment import Treatment


def export(
    case: Case,
    plan: Plan,
    folder: str | os.PathLike[str],
    *,
    name: str = "",
    confirm: Collection[int] = (),
    workspace: Workspace = DEFAULT_WORKSPACE,
    progress: Progress = silent,
) -> list[Path]:
    """Write the stage models, the report and its tables, all of them or none. `name` is the patient's, if any.

    Teeth that the segmenter is unsure of must have been confirmed, in the case or with `confirm`.
    """
    treatment = valid_treatment(case, _confirmed(plan, case, confirm), progress, workspace)
    with replacing_export(folder) as scratch:
        return [Path(folder, file.name) for file in written_files(treatment, scratch, name, progress)]


def _confirmed(plan: Plan, case: Case, teeth: Collection[int]) -> Plan:
    """The case may have been confirmed since it was planned."""
    records = plan.scans | case.scan_records
    return plan.with_scans(
        {arch: it | {"unsure": sorted(set(it["unsure"]) - set(teeth))} for arch, it in records.items()}
    )


def valid_treatment(case: Case, plan: Plan, progress: Progress, workspace: Workspace) -> Treatment:
    if plan.unsure:
        doubts = [each for each in plan.with_scans(plan.scans).findings if each["kind"] == UNSURE]
        raise BadInput(
            f"Some teeth are unsure, so nothing is exported. {' '.join(each['text'] for each in doubts)} Correct what "
            "is wrong and plan again, and confirm what is right with ",
            Option("confirm", plan.unsure),
            ".",
            faults=[fault(UNSURE, each["teeth"], "the segmenter is unsure of it") for each in doubts],
        )
    treatment = Treatment(case, plan, progress, workspace)
    if not treatment.plan.valid:
        cause = first_few(treatment.plan.check["faults"]) or "it is marked as invalid"
        raise NoValidPlan(
            f"The plan is not valid, so nothing is exported: {cause}. Plan the case again.",
            faults=treatment.plan.check["violations"],
        )
    return treatment


def written_files(treatment: Treatment, folder: Path, name: str, progress: Progress) -> Iterator[Path]:
    """Writes one file at a time, so that a server can pass each on and need not hold them all."""
    plan, jaws = treatment.plan, treatment.jaws
    gums = treatment.gums(part_of(progress, 0.02, 0.1))

    progress(0.1, "Writing the report")
    tables = tables_of(plan, name)
    page = report_html(animation_of(plan, jaws, gums), tables, name)

    placements, checksums = {}, {}

    def listed(file: Path) -> Path:
        checksums[file.name] = checksum(file)
        return file

    for done, (jaw, gum) in enumerate(zip(jaws, gums, strict=True)):
        models = StageModels(jaw, gum, case_code(plan))
        placements[jaw.arch] = models.to_printer.tolist()
        for stage in range(plan.stages + 1):
            share = (done + stage / (plan.stages + 1)) / len(jaws)
            progress(0.15 + 0.85 * share, f"Building the {jaw.arch} model of stage {stage}")
            write_stl(models.stage(stage), file := folder / f"{jaw.arch}_{stage:02}.stl")
            yield listed(file)
        if any(crown.attachments for crown in jaw.crowns):
            write_stl(models.template(), file := folder / f"template_{jaw.arch}.stl")
            yield listed(file)

    # The patient's name is written last, so that a job that is killed on the way leaves none behind.
    yield from (listed(table.write_csv(folder)) for table in tables)
    (folder / REPORT).write_text(page, "utf-8")
    yield listed(folder / REPORT)
    index = {"format": 1, "code": case_code(plan), "case_to_model": placements, "files": checksums}
    (folder / MODELS_INDEX).write_text(json.dumps(index))
    yield folder / MODELS_INDEX
