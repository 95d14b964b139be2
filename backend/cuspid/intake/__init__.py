"""From users' files, or meshes with names, to a `Case`. docs/input.md describes what is read and recognized."""

from cuspid.files import read_mesh
from cuspid.files.stl import write_stl

from .case import Case
from .folders import read_meshes
from .loading import load_case, meshes_for_plan
from .meshes.names import tooth_in_name
from .recognition import Recognized, recognize
from .scan import Scan

__all__ = [
    "Case",
    "Recognized",
    "Scan",
    "load_case",
    "meshes_for_plan",
    "read_mesh",
    "read_meshes",
    "recognize",
    "tooth_in_name",
    "write_stl",
]
