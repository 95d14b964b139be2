"""Printable models: a jaw at one stage as one watertight solid, standing on z = 0."""

import igl
import numpy as np
from manifold3d import Manifold, OpType

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh

from ..booleans import mesh_of, solid_of
from ..gum import Gum
from ..jaws import BONDING_STAGE, Jaw
from .label import LabelBar

BASE_MM = 4.0  # of gum under the lowest margin: enough to trim an aligner, and no more to print
SPECK_MM3 = 10.0
WELD_MM = 2e-4


class StageModels:
    """Teeth are united with the gum exactly, so their surfaces are the user's own triangles."""

    def __init__(self, jaw: Jaw, gum: Gum, code: str) -> None:
        self.jaw, self.gum, self.code = jaw, gum, code
        self.cut_mm = gum.lowest_margin_mm - BASE_MM
        # From the case's coordinates to the printer's.
        self.to_printer = rigid.inverse(gum.bench @ rigid.compose(np.eye(3), np.array([0, 0, self.cut_mm])))
        self.bare = [solid_of(crown.mesh) for crown in jaw.crowns]
        if unsound := [crown.tooth for crown, solid in zip(jaw.crowns, self.bare, strict=True) if solid.is_empty()]:
            raise BadInput(f"The mesh of {fdi.listed(unsound)} cannot be closed into a solid. Repair or remesh it.")
        self.bonded = [
            sum(map(solid_of, crown.attachments), solid) for crown, solid in zip(jaw.crowns, self.bare, strict=True)
        ]
        self.label = LabelBar(gum.vertices[:, ::5, :2].reshape(-1, 2), gum.ends, letters=len(code) + 5)

    def stage(self, stage: int) -> Mesh:
        return self._model(stage, self.bonded if stage >= BONDING_STAGE else self.bare, f"{stage:02}")

    def template(self) -> Mesh:
        """The teeth as they stand today, with their attachments: the tray formed on it moulds them in the mouth."""
        return self._model(0, self.bonded, "T")

    def _model(self, stage: int, solids: list[Manifold], mark: str) -> Mesh:
        gum = solid_of(Mesh(self.gum.vertices[stage] - (0, 0, self.cut_mm), self.gum.faces))
        base = gum + self.label.lettered(f"{self.jaw.arch[0].upper()}{mark} {self.code}")
        teeth = [
            solid.transform((self.to_printer @ crown.matrices[stage])[:3])
            for crown, solid in zip(self.jaw.crowns, solids, strict=True)
            if crown.present[stage]
        ]
        model = Manifold.batch_boolean([_cut_flat(solid) for solid in (base, *teeth)], OpType.Add)
        body, loose_mm3 = _main_body(mesh_of(model))
        if loose_mm3 > SPECK_MM3:
            raise BadInput(
                f"At stage {stage} a tooth stands clear of the {self.jaw.arch} gum, so the model would fall apart. "
                "Check that every tooth has its right number, is in one crown and stays in its arch."
            )
        return _safe_to_weld(body)


def _cut_flat(solid: Manifold) -> Manifold:
    return solid.trim_by_plane((0, 0, 1), 0) if solid.bounding_box()[2] < 0 else solid


def _main_body(mesh: Mesh) -> tuple[Mesh, float]:
    """The largest shell, and the volume of the next. Leaving out the shells of closed hollows fills them."""
    shell = igl.vertex_components(mesh.faces.astype(np.int64))[mesh.faces[:, 0]]
    a, b, c = mesh.vertices[mesh.faces.T]
    volumes = np.bincount(shell, np.einsum("fk,fk->f", a, np.cross(b, c)) / 6)
    return Mesh(mesh.vertices, mesh.faces[shell == volumes.argmax()]), np.sort(np.append(volumes, 0))[-2]


def _safe_to_weld(mesh: Mesh) -> Mesh:
    """STL has no shared vertices, so readers weld by position: distinct ones that nearly coincide are eased apart."""
    vertices = mesh.vertices.copy()
    vertices[vertices[:, 2] < WELD_MM, 2] = 0
    while True:
        cells = np.rint(vertices / WELD_MM).astype(np.int64)
        keys = (cells[:, 0] << 42) + (cells[:, 1] << 21) + cells[:, 2]
        order = keys.argsort()
        crowded = order[1:][np.diff(keys[order]) == 0]
        if not len(crowded):
            return Mesh((cells * WELD_MM).astype(np.float32), mesh.faces)
        vertices[crowded, 0] += WELD_MM
