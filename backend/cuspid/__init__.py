"""Cuspid's engine: `load_case`, `plan` and `crown_model`."""

from importlib import import_module
from typing import Any

from cuspid_shared import __version__

# Loaded on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "BadInput": "cuspid_shared.errors",
    "Case": "cuspid.intake.case",
    "Corrector": "cuspid.intake.segmenting.corrections",
    "CuspidError": "cuspid_shared.errors",
    "Limits": "cuspid_shared.settings",
    "Mesh": "cuspid_shared.mesh",
    "NoValidPlan": "cuspid_shared.errors",
    "Pin": "cuspid_shared.settings",
    "Plan": "cuspid_shared.plan",
    "Scan": "cuspid.intake.scan",
    "Settings": "cuspid_shared.settings",
    "SetupOptions": "cuspid_shared.settings",
    "Workspace": "cuspid.workspace",
    "alternatives": "cuspid.planning",
    "crown_model": "cuspid.crowns",
    "export": "cuspid.outputs.exporting",
    "load_case": "cuspid.intake",
    "plan": "cuspid.planning",
    "segment": "cuspid.intake.segmenting.jaw",
    "render": "cuspid.outputs.video",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cuspid' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
