"""One jaw's scan with its pieces, before they are mended and numbered."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from cuspid.segmentation.finding import Found
from cuspid.segmentation.network import Segmenter, segmenter
from cuspid.segmentation.pieces import Piece
from cuspid.segmentation.survey import Glance, best_glance
from cuspid.workspace import DEFAULT_WORKSPACE, Workspace
from cuspid_shared import fdi
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh

from ..numbering.by_geometry import WELL_FITTED_MM
from ..scan import as_segmented
from .naming import Namer

Result = TypeVar("Result")
CLEAR_VOTES, BEYOND_DOUBT = 15.0, 100.0  # in the network's logits, which count like the mean crowns' costs


@dataclass(frozen=True, eq=False)
class Draft:
    found: Found
    namer: Namer
    _pieces: dict[bytes, Piece] = field(default_factory=dict)

    @property
    def mesh(self) -> Mesh:
        return self.found.mesh

    @cached_property
    def pieces(self) -> list[Piece]:
        return [self.piece(self.found.pieces == it) for it in np.unique(self.found.pieces) if it]

    def piece(self, chosen: np.ndarray) -> Piece:
        """Of these patches (P,)."""
        if (key := np.packbits(chosen).tobytes()) not in self._pieces:
            self._pieces[key] = Piece.of(self.found, chosen)
        return self._pieces[key]

    def piece_of(self, faces: np.ndarray) -> Piece:
        """Of the patches that hold these triangles (F,)."""
        return self.piece(self.patches_of(faces))

    def patches_of(self, faces: np.ndarray) -> np.ndarray:
        return np.bincount(self.found.patches.of_faces[faces], minlength=len(self.found.pieces)) > 0

    @cached_property
    def upper_by(self) -> float:
        """How much likelier it is an upper jaw than a lower one, going by its shape."""
        votes = sum(piece.upper for piece in self.pieces)
        voted = self.namer.named(self.pieces, "upper" if votes > 0 else "lower")
        if abs(votes) > CLEAR_VOTES and np.median([*voted.distances_mm.values(), np.inf]) < WELL_FITTED_MM:
            return float(np.copysign(BEYOND_DOUBT, votes))  # two witnesses agree, which saves half of the fits
        upper, lower = ((voted if it == voted.arch else self.namer.named(self.pieces, it)).cost for it in fdi.ARCHES)
        return lower - upper + votes

    def favours(self, arch: Arch) -> float:
        return self.upper_by if arch == "upper" else -self.upper_by


@dataclass(frozen=True)
class Eye:
    """A segmenter on a workspace's device, with that workspace's memory."""

    workspace: Workspace = DEFAULT_WORKSPACE
    model: str | os.PathLike[str] | None = None

    def glance(self, mesh: Mesh) -> Glance:
        return self._with_network(lambda network: best_glance(mesh, network))

    def draft(self, mesh: Mesh, glance: Glance | None = None) -> Draft:
        def made(network: Segmenter) -> Draft:
            found = Found.on(as_segmented(mesh), glance or best_glance(mesh, network), network)
            return Draft(found, Namer(found.up))

        return self._with_network(lambda it: self.workspace.scans.made((mesh.hash, it), lambda: made(it)))

    def _with_network(self, work: Callable[[Segmenter], Result]) -> Result:
        return self.workspace.device.run(lambda device: work(segmenter(self.model, device, self.workspace)))
