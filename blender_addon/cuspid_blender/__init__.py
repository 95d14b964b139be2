"""The Cuspid extension: panels, operators, and the scene in and out. The geometry is computed by the backend."""

import sys
from importlib import import_module, invalidate_caches
from itertools import pairwise
from pathlib import Path
from types import ModuleType

# Each has `CLASSES` to register, and may have a `register` and an `unregister` of its own.
_PARTS = (
    "backend",
    "job",
    "scene.properties",
    "ui.preferences",
    "scans.showing",
    "scans.correcting",
    "operators.case",
    "operators.scans",
    "operators.mouse",
    "operators.planning",
    "operators.teeth",
    "operators.crowns",
    "operators.shaping",
    "operators.installation",
    "ui.main_panel",
    "ui.scan_panel",
    "ui.case_panels",
    "ui.tooth_panel",
    "ui.result_panels",
    "ui.crown_panel",
    "ui.overlays",
    "ui.strokes",
    "delivery.panel",
    "delivery.operators",
    "opening",
)


def _forget_earlier_release() -> None:
    """On an update Blender replaces the bundled wheels and unloads this package, but not what came from the wheels."""
    loaded = sys.modules.get("cuspid_shared")
    if loaded and ("extensions", ".local") in pairwise(Path(loaded.__file__ or "").parts):
        for name in [name for name in sys.modules if name.partition(".")[0] == "cuspid_shared"]:
            del sys.modules[name]
        invalidate_caches()


if __package__.startswith("bl_ext."):
    _forget_earlier_release()


def _parts() -> list[ModuleType]:
    return [import_module(f".{name}", __package__) for name in _PARTS]


def register() -> None:
    import bpy

    for part in _parts():
        for cls in getattr(part, "CLASSES", ()):
            bpy.utils.register_class(cls)
        getattr(part, "register", lambda: None)()


def unregister() -> None:
    import bpy

    for part in reversed(_parts()):
        getattr(part, "unregister", lambda: None)()
        for cls in reversed(getattr(part, "CLASSES", ())):
            bpy.utils.unregister_class(cls)
