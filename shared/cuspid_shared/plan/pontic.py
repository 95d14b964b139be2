"""A generated crown that stands in a gap through a treatment, and its record in `plan.json`."""

import base64
import zlib
from dataclasses import dataclass, field

import numpy as np

from .. import fdi, rigid
from ..errors import BadInput
from ..mesh import MAX_TRIANGLES_A_TOOTH, Mesh
from ..records import Record
from . import Plan
from .entries import PonticRecord

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Pontic:
    """The record holds the mesh itself, so a plan shows the same crown whatever becomes of the model that made it."""

    tooth: int
    mesh: Mesh  # closed, at full size, in the tooth's frame
    poses: np.ndarray  # (stages + 1, 4, 4) rigid, from the tooth's frame to the case's coordinates, bite closed
    scales: np.ndarray  # (stages + 1, 3) along the tooth's axes, before the pose; under 1 where the gap is tight
    visible: np.ndarray  # (stages + 1,) false where there is no room
    shape: Record = field(default_factory=dict)  # what the crown model needs to edit it: its code and size

    @property
    def matrices(self) -> np.ndarray:
        """Scale and pose together (stages + 1, 4, 4), as for printed models."""
        return self.poses * np.pad(self.scales, ((0, 0), (0, 1)), constant_values=1)[:, None]

    def shown(self, plan: Plan) -> np.ndarray:
        """The rigid poses as animated, with the bite's opening. `scales` applies first."""
        return plan.bite @ self.poses if fdi.is_lower(self.tooth) else self.poses

    def to_record(self) -> PonticRecord:
        return {
            "format": FORMAT,
            "tooth": self.tooth,
            "shape": self.shape,
            "poses": self.poses.tolist(),
            "scales": self.scales.tolist(),
            "visible": self.visible.tolist(),
            "mesh": {"vertices": _packed(self.mesh.vertices, "<f4"), "faces": _packed(self.mesh.faces, "<i4")},
        }

    @classmethod
    def from_record(cls, record: PonticRecord) -> "Pontic":
        try:
            if record["format"] != FORMAT:
                raise BadInput(
                    f"A pontic has format {record['format']}, and this Cuspid reads {FORMAT}. Update Cuspid."
                )
            mesh = Mesh(_unpacked(record["mesh"]["vertices"], "<f4"), _unpacked(record["mesh"]["faces"], "<i4"))
            poses, scales = np.array(record["poses"], float), np.array(record["scales"], float)
            visible = np.array(record["visible"], bool)
            if not (
                np.isfinite(mesh.vertices).all() and 0 <= mesh.faces.min() <= mesh.faces.max() < len(mesh.vertices)
            ):
                raise ValueError("its mesh is not sound")
            if (poses.shape, scales.shape) != ((len(visible), 4, 4), (len(visible), 3)):
                raise ValueError("its lists differ in length")
            if not (rigid.is_rigid(poses, tolerance=1e-4) and np.isfinite(scales).all() and (scales > 0).all()):
                raise ValueError("a pose is not rigid, or a scale not positive")
            return cls(fdi.checked(int(record["tooth"])), mesh, poses, scales, visible, dict(record["shape"]))
        except (KeyError, TypeError, ValueError, zlib.error) as error:
            raise BadInput(f"A pontic is damaged ({type(error).__name__}: {error}). Add the crown again.") from error


def pontics_of(plan: Plan) -> list[Pontic]:
    pontics = [Pontic.from_record(record) for record in plan.pontics]
    if stale := [pontic.tooth for pontic in pontics if len(pontic.poses) != plan.stages + 1]:
        raise BadInput(f"The pontic for {fdi.listed(stale)} was made for another plan. Add the crown again.")
    return pontics


def _packed(rows: np.ndarray, dtype: str) -> str:
    """Rows of three as text. All first bytes go first, then all second ones, which compresses twice as well."""
    planes = np.ascontiguousarray(rows, dtype).view(np.uint8).reshape(-1, 12).T
    return base64.b64encode(zlib.compress(planes.tobytes())).decode("ascii")


def _unpacked(text: str, dtype: str) -> np.ndarray:
    inflater = zlib.decompressobj()
    raw = inflater.decompress(base64.b64decode(text), 12 * MAX_TRIANGLES_A_TOOTH)
    if not inflater.eof:
        raise ValueError("its mesh is cut short or too large")
    return np.frombuffer(raw, np.uint8).reshape(12, -1).T.copy().view(dtype)
