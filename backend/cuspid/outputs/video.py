"""Videos, stills and animated scenes from the command line and from Python."""

import os
from importlib.util import find_spec
from pathlib import Path

from cuspid.intake.case import Case
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared.delivery.launch import rendering, require_renderable
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.errors import CuspidError
from cuspid_shared.plan import Plan
from cuspid_shared.progress import Progress, part_of, silent
from cuspid_shared.wire.client import finish

from .treatment import Treatment


def render(
    case: Case,
    plan: Plan,
    *files: str | os.PathLike[str],
    options: VideoOptions | None = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    progress: Progress = silent,
) -> list[str]:
    """Write each file as its suffix says: .mp4, .png (one still a stage), .glb or .blend. Gives notes for the user."""
    paths = list(map(Path, files))
    require_renderable(paths)
    addon = find_spec("cuspid_blender")
    if not (find_spec("bpy") and addon and addon.origin):
        raise CuspidError('Rendering needs Blender as a Python module. In the checkout, run: pip install ".[blender]"')
    animation = Treatment(case, plan, progress, workspace).animation(part_of(progress, 0.01, 0.05))
    steps = rendering(animation, paths, options or VideoOptions(), Path(addon.origin).parent)
    return finish(steps, part_of(progress, 0.05, 1.0))
