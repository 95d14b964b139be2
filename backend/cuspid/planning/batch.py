"""Planning a folder of cases."""

import hashlib
import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cuspid.outputs.report.tables import Table
from cuspid_shared import __version__
from cuspid_shared.errors import BadInput, CuspidError, NoValidPlan, first_few
from cuspid_shared.files import staged
from cuspid_shared.plan import Plan, Record
from cuspid_shared.progress import Progress, silent
from cuspid_shared.settings import Settings

from .workers import each

OWN_SETTINGS, RECEIPT = "settings.json", "batch.json"
FIGURES = ("arch_overlap_mm", "bite_overlap_mm", "bite_opening_mm", "path_mm")
COLUMNS = ("case", "result", "teeth", "stages", "ipr_contacts", *FIGURES, "seconds", "message")


@dataclass(frozen=True)
class Job:
    source: Path
    settings: Settings
    reading: dict[str, Any] = field(default_factory=dict)

    def fingerprint(self) -> str:
        """Changes when the case's files, the model, the options or Cuspid do."""
        files = [self.source, *sorted(self.source.rglob("*")), *map(Path, filter(None, [self.settings.model]))]
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
        return hashlib.sha256(
            json.dumps([__version__, self.settings.to_dict(), self.reading, stamps]).encode()
        ).hexdigest()


def plan_folder(
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> list[Record]:
    """Plan each subfolder into its namesake in `out`, unless that is up to date. Gives the rows of `summary.csv`."""
    folder, out = Path(folder).resolve(), Path(out).resolve()
    sources = [it for it in sorted(folder.glob("[!.]*")) if it.is_dir() and it != out]
    if not sources:
        raise BadInput(f"There are no cases in {folder}. Give a folder with one subfolder for each case.")
    if out.is_relative_to(folder) and out.parent != folder:
        raise BadInput(f"The plans in {out} would lie among the cases' own files. Choose another folder.")
    everything = [Job(source, settings or Settings(), reading) for source in sources]
    fingerprints = {job.source: job.fingerprint() for job in everything}
    rows = {source: row for source, mark in fingerprints.items() if (row := _earlier(out / source.name, mark))}
    for job, outcome in each(_planned, [job for job in everything if job.source not in rows], jobs, scheduler):
        rows[job.source] = _saved(outcome, out / job.source.name, fingerprints[job.source])
        progress(len(rows) / len(sources), f"Planned {len(rows)} of {len(sources)} cases")
    summary = [rows[source] for source in sources]
    with staged(out) as scratch:
        Table("summary", "", COLUMNS, [[row.get(name, "") for name in COLUMNS] for row in summary]).write_csv(scratch)
    return summary


def _planned(job: Job) -> tuple[Plan, float]:
    from cuspid.intake import load_case
    from cuspid.intake.folders import FORMATS

    from . import plan

    began, settings = time.perf_counter(), job.settings
    parts = {it.stem.lower(): it for it in job.source.iterdir() if it.is_dir() or it.suffix.lower() in FORMATS}
    if (file := job.source / OWN_SETTINGS).exists():
        try:
            settings = settings.updated(json.loads(file.read_bytes()))
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot read its {OWN_SETTINGS}: {error}. Write a JSON object of settings.") from error
    case = load_case(parts.get("initial", job.source), parts.get("target"), **job.reading)
    return plan(case, settings), time.perf_counter() - began


def _earlier(out: Path, fingerprint: str) -> Record | None:
    try:
        receipt = json.loads((out / RECEIPT).read_bytes())
        return receipt["row"] if receipt["fingerprint"] == fingerprint and (out / "plan.json").exists() else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _saved(outcome: tuple[Plan, float] | CuspidError, out: Path, fingerprint: str) -> Record:
    """Failures leave no receipt, so the next run tries them again."""
    if isinstance(outcome, CuspidError):
        result = {BadInput: "bad input", NoValidPlan: "no valid plan"}.get(type(outcome), "failed")
        stale = " The plan in its folder is from an earlier run." if (out / "plan.json").exists() else ""
        return {"case": out.name, "result": result, "message": f"{outcome}{stale}"}
    made, seconds = outcome
    row = {
        "case": out.name,
        "result": "valid" if made.valid else "no valid plan",
        "teeth": len(made.poses),
        "stages": made.stages,
        "ipr_contacts": len(made.ipr),
        **{name: made.check[name] for name in FIGURES},
        "seconds": round(seconds, 2),
        "message": first_few(made.check["faults"]) or " ".join(made.notes),
    }
    made.save(out)
    with staged(out) as scratch:
        (scratch / RECEIPT).write_text(json.dumps({"fingerprint": fingerprint, "row": row}), "utf-8")
    return row
