"""Which backend to use, and how it is."""

import os

import bpy
from bpy.props import FloatProperty, StringProperty

from cuspid_shared.wire.client import PATIENCE_S

from .. import backend
from ..operators import installation
from ..widgets import job_progress, paragraph, reason_for


class CuspidPreferences(bpy.types.AddonPreferences):
    bl_idname = backend.ADDON

    executable: StringProperty(
        name="Own Backend", description="The `cuspid` program of an installation of yours", subtype="FILE_PATH"
    )
    connection_file: StringProperty(
        name="Connection File",
        description="Written by `cuspid serve`, on this machine or another. With one, Blender starts no backend",
        subtype="FILE_PATH",
    )
    patience_s: FloatProperty(
        name="Patience (s)",
        description="How long a backend may be silent before a job fails",
        default=PATIENCE_S,
        min=2,
    )

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        paragraph(layout, _in_use(), "INFO")
        row = layout.row()
        row.operator("cuspid.install_backend", icon="IMPORT")
        row.operator("cuspid.check_backend", icon="VIEWZOOM")
        reason_for(layout, installation.CUSPID_OT_install_backend, context)
        job_progress(layout)
        for label, found, is_well in installation.findings:
            paragraph(layout, f"{label}: {found}", "CHECKMARK" if is_well else "ERROR")
        for name in ("executable", "connection_file", "patience_s"):
            layout.prop(self, name)


def _in_use() -> str:
    if file := backend.connection_file():
        return f"Using the backend of {file}"
    if not (command := backend.command()):
        return "Cuspid computes in a separate program, its backend, which is not installed yet."
    named_by = ", named by CUSPID_BACKEND" if os.environ.get("CUSPID_BACKEND") else ""
    log = f". Its log is {backend.process.log}" if backend.process else ""
    return f"Using {command[0]}{named_by}{log}"


CLASSES = (CuspidPreferences,)
