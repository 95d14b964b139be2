"""`cuspid batch`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cuspid_shared.errors import BadInput, NoValidPlan, first_few
from cuspid_shared.records import Record

from .console import as_flag, progress_bar, report_left_out
from .options import reading as given
from .options.settings import with_settings

app = typer.Typer()

Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Processes. Default: one for each core.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on, in place of this machine.")
]


@app.command()
@with_settings
def batch(
    folder: Annotated[
        Path, typer.Argument(help="A saved case or a folder for each: its meshes, or initial/ and perhaps target/.")
    ],
    out: Annotated[Path, Option("--out", "-o", help="Gets a folder for each case, and summary.csv.")],
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    *,
    changes: Record,
    notation: given.Notation = None,
    units: given.Units = None,
    jaw: given.Jaw = None,
) -> None:
    """Plan every case in a folder. Run again, it plans only what failed, changed or is new."""
    from cuspid.planning.batch import SOURCES, plan_folder

    reading = given.input_options(notation, units, None, jaw)
    with progress_bar() as progress:
        rows = plan_folder(
            folder,
            out,
            changes,
            jobs=jobs,
            scheduler=scheduler,
            wording=as_flag,
            progress=progress,
            left_out=report_left_out,
            **reading,
        )
    failed = [row for row in rows if row["result"] != "valid"]
    for row in rows:
        if said := [f"{words}: {row[name]}." for name, words in SOURCES.items() if row.get(name)]:
            print(f"{row['case']}:", *said, *filter(None, [row.get("warnings")]))
    print(f"{len(rows) - len(failed)} of {len(rows)} cases have a valid plan. See {out / 'summary.csv'}.")
    if failed:
        kind = BadInput if any(row["result"] == "bad input" for row in failed) else NoValidPlan
        raise kind(first_few([f"{row['case']}: {row['message'].rstrip('.')}" for row in failed]) + ".")
