"""Planning a folder of cases."""

import hashlib
import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cuspid.files import FORMATS
from cuspid.files.spreadsheets import write_csv
from cuspid.intake import load_case
from cuspid.intake.case_file import SUFFIX
from cuspid_shared import __version__
from cuspid_shared.errors import BadInput, CuspidError, NoValidPlan, Wording, as_keyword, first_few
from cuspid_shared.files import staged
from cuspid_shared.plan import Plan
from cuspid_shared.progress import Progress, silent
from cuspid_shared.records import Record

from .planner import plan
from .workers import each

OWN_SETTINGS, RECEIPT = "settings.json", "batch.json"
FIGURES = ("arch_overlap_mm", "bite_overlap_mm", "bite_opening_mm", "path_mm")
COLUMNS = ("case", "result", "teeth", "stages", "ipr_contacts", *FIGURES, "seconds", "warnings", "message")


@dataclass(frozen=True)
class Job:
    source: Path
    changes: Record  # to the default settings, or to a saved case's
    reading: dict[str, Any] = field(default_factory=dict)

    def fingerprint(self) -> str:
        """Changes when the case's files, the model, the options or Cuspid do."""
        files = [self.source, *sorted(self.source.rglob("*")), *map(Path, filter(None, [self.changes.get("model")]))]
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
        return hashlib.sha256(json.dumps([__version__, self.changes, self.reading, stamps]).encode()).hexdigest()


def plan_folder(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    changes: Record | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    wording: Wording = as_keyword,
    progress: Progress = silent,
    **reading: Any,
) -> list[Record]:
    """Plan each subfolder or saved case into its namesake in `out`, unless that is up to date.

    Gives the rows of `summary.csv`."""
    folder, out = Path(folder).resolve(), Path(out).resolve()
    sources = [it for it in sorted(folder.glob("[!.]*")) if (it.is_dir() and it != out) or it.suffix.lower() == SUFFIX]
    if not sources:
        raise BadInput(f"There are no cases in {folder}. Give a folder with a subfolder or a saved case for each.")
    if out.is_relative_to(folder) and out.parent != folder:
        raise BadInput(f"The plans in {out} would lie among the cases' own files. Choose another folder.")
    if len(set(map(_name, sources))) < len(sources):
        raise BadInput(f"A folder and a saved case in {folder} have the same name. Rename one.")
    everything = [Job(source, changes or {}, reading) for source in sources]
    fingerprints = {job.source: job.fingerprint() for job in everything}
    rows = {source: row for source, mark in fingerprints.items() if (row := _earlier(out / _name(source), mark))}
    for job, outcome in each(_planned, [job for job in everything if job.source not in rows], jobs, scheduler):
        rows[job.source] = _saved(outcome, out / _name(job.source), fingerprints[job.source], wording)
        progress(len(rows) / len(sources), f"Planned {len(rows)} of {len(sources)} cases")
    summary = [rows[source] for source in sources]
    with staged(out) as scratch:
        write_csv(scratch / "summary.csv", [COLUMNS, *([row.get(name, "") for name in COLUMNS] for row in summary)])
    return summary


def _name(source: Path) -> str:
    return source.name if source.is_dir() else source.stem


def _planned(job: Job) -> tuple[Plan, float]:
    began, own = time.perf_counter(), {}
    entries = job.source.iterdir() if job.source.is_dir() else ()
    parts = {it.stem.lower(): it for it in entries if it.is_dir() or it.suffix.lower() in (*FORMATS, SUFFIX)}
    if (file := job.source / OWN_SETTINGS).exists():
        try:
            own = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot read its {OWN_SETTINGS}: {error}. Write a JSON object of settings.") from error
    case = load_case(parts.get("initial", job.source), parts.get("target"), **job.reading)
    return plan(case, case.settings.updated(job.changes).updated(own)), time.perf_counter() - began


def _earlier(out: Path, fingerprint: str) -> Record | None:
    try:
        receipt = json.loads((out / RECEIPT).read_bytes())
        return receipt["row"] if receipt["fingerprint"] == fingerprint and (out / "plan.json").exists() else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _saved(outcome: tuple[Plan, float] | CuspidError, out: Path, fingerprint: str, wording: Wording) -> Record:
    """Failures leave no receipt, so the next run tries them again."""
    if isinstance(outcome, CuspidError):
        result = {BadInput: "bad input", NoValidPlan: "no valid plan"}.get(type(outcome), "failed")
        stale = " The plan in its folder is from an earlier run." if (out / "plan.json").exists() else ""
        return {"case": out.name, "result": result, "message": outcome.worded(wording) + stale}
    made, seconds = outcome
    row = {
        "case": out.name,
        "result": "valid" if made.valid else "no valid plan",
        "teeth": len(made.poses),
        "stages": made.stages,
        "ipr_contacts": len(made.ipr),
        **{name: dict(made.check)[name] for name in FIGURES},
        "seconds": round(seconds, 2),
        "warnings": " ".join(each["text"] for each in made.findings if each["level"] == "warning"),
        "message": first_few(made.check["faults"]) or " ".join(made.notes),
    }
    made.save(out)
    with staged(out) as scratch:
        (scratch / RECEIPT).write_text(json.dumps({"fingerprint": fingerprint, "row": row}), "utf-8")
    return row
