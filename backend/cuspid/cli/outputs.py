"""`cuspid export` and `cuspid render`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuspid_shared.delivery.options import LAYOUTS, PRESETS, VideoOptions

from .console import progress_bar
from .options.reading import Confirm
from .options.teeth import teeth_in

if TYPE_CHECKING:
    from cuspid.intake.case import Case
    from cuspid_shared.plan import Plan

app = typer.Typer()

Initial = Annotated[Path, typer.Argument(help="The scans, the meshes or the saved case that the plan was made from.")]
PlanFile = Annotated[Path, typer.Argument(help="plan.json, or its folder.")]
Name = Annotated[str, typer.Option(help="The patient's name, to be shown. It is never taken from the files.")]
Attachments = Annotated[
    list[str] | None,
    typer.Option(
        metavar="13,23|all|none", help="Which suggested attachments to accept, in place of the plan's choice."
    ),
]


@app.command()
def export(
    initial: Initial,
    plan: PlanFile,
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for the models and the report.")],
    attachments: Attachments = None,
    name: Name = "",
    confirm: Confirm = None,
) -> None:
    """Write a printable model of each jaw at each stage, and a report."""
    from cuspid.outputs.exporting import export

    with progress_bar() as progress:
        files = export(
            *_loaded(initial, plan, attachments),
            out,
            name=name,
            confirm=teeth_in("--confirm", confirm),
            progress=progress,
        )
    print(f"Wrote {sum(file.suffix == '.stl' for file in files)} models and {out / 'report.html'}")


@app.command()
def render(
    initial: Initial,
    plan: PlanFile,
    out: Annotated[
        list[Path],
        typer.Option(
            "--out", "-o", metavar="FILE", help="An .mp4, .png (a still a stage), .glb or .blend. Repeatable."
        ),
    ],
    view: Annotated[str, typer.Option(metavar="|".join(LAYOUTS), help="What is shown.")] = VideoOptions.view,
    preset: Annotated[str, typer.Option(metavar="|".join(PRESETS), help="How well.")] = VideoOptions.preset,
    height: Annotated[int, typer.Option(help="In pixels; the picture is 16:9.")] = VideoOptions.height,
    seconds: Annotated[float, typer.Option(help="About how long the movement takes.")] = VideoOptions.seconds,
    attachments: Attachments = None,
    name: Name = "",
) -> None:
    """Render the treatment as a video, stills or an animated scene."""
    from cuspid.outputs.video import render

    options = VideoOptions(view, preset, height, seconds, name)
    with progress_bar() as progress:
        notes = render(*_loaded(initial, plan, attachments), *out, options=options, progress=progress)
    print(*notes, sep="\n")


def _loaded(initial: Path, file: Path, attachments: list[str] | None) -> tuple["Case", "Plan"]:
    from cuspid.intake import meshes_for_plan
    from cuspid.outputs.attachments import accepting
    from cuspid_shared.plan import Plan

    plan = Plan.load(file)
    if attachments == ["all"]:
        plan = accepting(plan, [record["tooth"] for record in plan.attachments])
    elif attachments:
        plan = accepting(plan, () if attachments == ["none"] else teeth_in("--attachments", attachments))
    return meshes_for_plan(initial, plan), plan
