"""Installing the backend, and asking it how it is."""

import sys

import bpy
from bpy.props import BoolProperty

from cuspid_shared.errors import BadInput, CuspidError
from cuspid_shared.wire.client import Steps

from .. import backend
from ..backend import install
from ..job import Job
from ..widgets import paragraph

# The last diagnosis: a label, what was found, and whether that is as it should be.
findings: list[tuple[str, str, bool]] = []


class CUSPID_OT_install_backend(Job):
    """Download PyTorch and the other libraries, into a Python environment of the backend's own"""

    bl_idname = "cuspid.install_backend"
    bl_label = "Install Backend"
    bl_options = set()
    needs_backend = False
    _card = None

    consent: BoolProperty(description="To the download", options={"HIDDEN", "SKIP_SAVE"})
    pytorch_index: BoolProperty(
        name="Use pytorch.org",
        description="It has the right build for this machine. Turn off to take everything from pip's usual index",
        default=True,
    )

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        if not install.wheel():
            return "This copy of the add-on does not carry the backend: install the extension's zip"
        return None if bpy.app.online_access else "Allow online access under Preferences > System > Network"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._card = install.nvidia_card()  # asking takes too long for each redraw
        self.consent = True  # it counts only once the dialog is confirmed
        return context.window_manager.invoke_props_dialog(self, width=420, confirm_text="Download and Install")

    def draw(self, context: bpy.types.Context) -> None:
        build = (
            "for your NVIDIA card, several GB" if install.cuda_build(self._card) else "for the CPU, several hundred MB"
        )
        text = f"This downloads PyTorch ({build}) and other open-source libraries, with pip. Nothing is uploaded."
        paragraph(self.layout, f"{text} They go into {install.folder()}", width=420)
        if install.torch_index(sys.platform, self._card):
            self.layout.prop(self, "pytorch_index")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        if not self.consent:
            raise BadInput("Installing downloads PyTorch and other libraries. Pass consent=True to allow that.")
        backend.stop()  # Windows cannot replace the files of a running program
        index = install.torch_index(sys.platform, install.nvidia_card()) if self.pytorch_index else None
        yield from install.install(index)
        yield from _diagnose()
        self.report({"INFO"}, "The backend is installed.")


class CUSPID_OT_check_backend(Job):
    """Start or reach the backend, and show its version, device and models"""

    bl_idname = "cuspid.check_backend"
    bl_label = "Check Backend"
    bl_options = set()

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return _diagnose()


def _diagnose() -> Steps[None]:
    findings.clear()
    try:
        findings.extend((yield from backend.request("status.diagnosis")))
    except CuspidError as error:
        findings.append(("Backend", str(error), False))
        raise


CLASSES = (CUSPID_OT_install_backend, CUSPID_OT_check_backend)
