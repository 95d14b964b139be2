"""Planning a folder of cases."""

import hashlib
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cuspid.files import reading_errors
from cuspid.files.spreadsheets import write_csv
from cuspid.intake import load_case
from cuspid.intake.case_file import SUFFIX
from cuspid_shared import __version__
from cuspid_shared.errors import BadInput, CuspidError, NoValidPlan, Wording, as_keyword, first_few
from cuspid_shared.files import require_replaceable, staged
from cuspid_shared.files.kinds import SUMMARY
from cuspid_shared.plan import Plan
from cuspid_shared.progress import LeftOut, Progress, silent
from cuspid_shared.records import Record

from .case_folder import START_WORDS, TARGET_WORDS, CaseFolder, entries_of, is_named, listed, shown, words_in
from .planner import plan
from .workers import each

RECEIPT = "batch.json"
FIGURES = ("arch_overlap_mm", "bite_overlap_mm", "bite_opening_mm", "path_mm")
SOURCES = {"target": "Target", "settings": "Settings", "not_read": "Not read"}
COLUMNS = ("case", "result", "teeth", "stages", "ipr_contacts", *FIGURES, "seconds", "warnings", "message", *SOURCES)


@dataclass(frozen=True)
class Job:
    case: CaseFolder
    changes: Record  # to the default settings, or to a saved case's
    reading: dict[str, Any]

    def fingerprint(self) -> str:
        """Changes when the case's files, the options or Cuspid do. Copies and links keep dates, so content counts."""
        files = [(file.relative_to(self.case.path).as_posix(), _digest(file)) for file in self.case.read]
        return hashlib.sha256(json.dumps([__version__, self.changes, self.reading, files]).encode()).hexdigest()


class Planned(NamedTuple):
    plan: Plan
    model: str | None  # the file of a trained one
    seconds: float


def plan_folder(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    changes: Record | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    wording: Wording = as_keyword,
    progress: Progress = silent,
    left_out: LeftOut = lambda name, cause: None,
    **reading: Any,
) -> list[Record]:
    """Plan each subfolder or saved case into its namesake in `out`, unless that is up to date.

    Gives the rows of `summary.csv`. What else lies in `folder` goes to `left_out`."""
    folder, out = Path(folder).resolve(), Path(out).resolve()
    sources = _cases_in(folder, out, left_out)
    require_replaceable(out / "summary.csv", SUMMARY)
    rows: dict[Path, Record] = {}
    due, fingerprints, folders = [], {}, {}
    for source in sources:
        try:
            job = Job(CaseFolder.at(source), changes or {}, reading)
            fingerprints[source], folders[source] = job.fingerprint(), job.case
        except BadInput as error:
            rows[source] = _failed(error, out / _name(source), wording)
            continue
        if row := _earlier(out / _name(source), fingerprints[source]):
            rows[source] = row
        else:
            due.append(job)
    for job, outcome in each(_planned, due, jobs, scheduler):
        source = job.case.path
        try:
            if isinstance(outcome, CuspidError):
                raise outcome
            rows[source] = _saved(outcome, job.case, out / _name(source), fingerprints[source])
        except CuspidError as error:
            rows[source] = _failed(error, out / _name(source), wording)
        progress(len(rows) / len(sources), f"Planned {len(rows)} of {len(sources)} cases")
    summary = [(_sources_of(folders[it]) if it in folders else {}) | rows[it] for it in sources]
    with staged(out) as scratch:
        write_csv(scratch / "summary.csv", [COLUMNS, *([row.get(name, "") for name in COLUMNS] for row in summary)])
    return summary


def _cases_in(folder: Path, out: Path, left_out: LeftOut) -> list[Path]:
    with reading_errors(folder):
        entries = [entry for entry in entries_of(folder) if entry.resolve() != out]
    sources = [it for it in entries if it.is_dir() or it.suffix.lower() == SUFFIX or not it.exists()]
    if not sources:
        raise BadInput(f"There are no cases in {folder}. Give a folder with a subfolder or a saved case for each.")
    if out.is_relative_to(folder) and out.parent != folder:
        raise BadInput(f"The plans in {out} would lie among the cases' own files. Choose another folder.")
    if len(set(map(_name, sources))) < len(sources):
        raise BadInput(f"A folder and a saved case in {folder} have the same name. Rename one.")
    if all(any(is_named(source, words) for source in sources) for words in (START_WORDS, TARGET_WORDS)):
        raise BadInput(f"{folder} is one case, with a start and a target. Give the folder above it, or plan it alone.")
    for other in sorted(set(entries) - set(sources)):
        if "settings" in words_in(other) and other.suffix.lower() == ".json":
            raise BadInput(f"{other} is in no case's folder. Copy it into each, or give its settings as options.")
        left_out(other.name, BadInput("a case is a folder or a saved case."))
    return sources


def _name(source: Path) -> str:
    return source.name if source.is_dir() else source.stem


def _digest(file: Path) -> str:
    with reading_errors(file):
        if file.exists() and not file.is_file():
            raise ValueError("it is not a regular file")
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()


def _planned(job: Job) -> Planned:
    began, own = time.perf_counter(), {}
    if file := job.case.settings:
        try:
            own = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot read its {file.name}: {error}. Write a JSON object of settings.") from error
    case = load_case(job.case.start, job.case.target, **job.reading)
    settings = case.settings.updated(job.changes).updated(own)
    if case.target is not None and own.get("setup", {}).get("close_gaps"):
        raise BadInput("Its close_gaps steers automatic setup, which its target replaces. Leave out one of the two.")
    model = settings.model if settings.method == "diffusion" else None
    return Planned(plan(case, settings), model, time.perf_counter() - began)


def _earlier(out: Path, fingerprint: str) -> Record | None:
    """The row of a plan that was made from these files, with the model as it is now, and that is still there."""
    try:
        receipt = json.loads((out / RECEIPT).read_bytes())
        return receipt["row"] if receipt == _receipt(out, fingerprint, receipt["model"], receipt["row"]) else None
    except (OSError, ValueError, KeyError, TypeError, BadInput):
        return None


def _receipt(out: Path, fingerprint: str, model: str | None, row: Record) -> Record:
    digests = [_digest(file) for file in (out / "plan.json", *([Path(model)] if model else []))]
    return {"fingerprint": fingerprint, "model": model, "digests": digests, "row": row}


def _failed(error: CuspidError, out: Path, wording: Wording) -> Record:
    """Failures leave no receipt, so the next run tries them again."""
    result = {BadInput: "bad input", NoValidPlan: "no valid plan"}.get(type(error), "failed")
    stale = " The plan in its folder is from an earlier run." if (out / "plan.json").exists() else ""
    return {"case": out.name, "result": result, "message": error.worded(wording) + stale}


def _sources_of(case: CaseFolder) -> Record:
    return {
        "target": shown(case.target, case.path) if case.target else "",
        "settings": case.settings.name if case.settings else "",
        "not_read": listed(case.unread, case.path),
    }


def _saved(outcome: Planned, case: CaseFolder, out: Path, fingerprint: str) -> Record:
    made = outcome.plan
    row = {
        "case": out.name,
        "result": "valid" if made.valid else "no valid plan",
        "teeth": len(made.poses),
        "stages": made.stages,
        "ipr_contacts": len(made.ipr),
        **{name: dict(made.check)[name] for name in FIGURES},
        "seconds": round(outcome.seconds, 2),
        "warnings": " ".join(each["text"] for each in made.findings if each["level"] == "warning"),
        "message": first_few(made.check["faults"]) or " ".join(made.notes),
    }
    if not case.target:
        row["target"] = "automatic setup" if made.target == "automatic" else "saved case"
    with staged(out) as scratch:
        made.save(scratch)
        (scratch / RECEIPT).write_text(json.dumps(_receipt(scratch, fingerprint, outcome.model, row)), "utf-8")
    return row
