"""`cuspid demo`."""

from pathlib import Path
from typing import Annotated

import typer

from cuspid_shared.delivery.options import VideoOptions

from .console import progress_bar
from .plan import summary

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Argument(help="The folder for the case, its plan, a .blend and a video.")],
    height: Annotated[int, typer.Option(help="The video's height in pixels.")] = VideoOptions.height,
    seconds: Annotated[float, typer.Option(help="About how long the movement takes.")] = VideoOptions.seconds,
) -> None:
    """Plan a generated case with a missing tooth, add its crown, and render the treatment."""
    from cuspid.simulation.demo import demo

    with progress_bar() as progress:
        made = demo(out, VideoOptions(height=height, seconds=seconds), progress)
    print(summary(made), f"Watch {out / 'demo.mp4'}, or open {out / 'demo.blend'} in Blender.", sep="\n")
