"""The whole way from a surface to its teeth, which have no numbers yet."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from cuspid.geometry.surface import distinct
from cuspid_shared.mesh import Mesh

from .evidence import Evidence
from .network import Segmenter
from .parting import shared_out, tooth_or_gum
from .patches import Patches
from .peaks import Peaks
from .readings import Votes
from .survey import Glance, all_round

FAINT_SUPPORT = 0.3  # of a peak that is worth a cut
TOOTH_REACH_MM = 11.0  # from its centre


@dataclass(frozen=True, eq=False)
class Found:
    """Pieces are counted from 1, like the peaks that they grew from. A peak may have no piece."""

    mesh: Mesh  # welded
    patches: Patches
    votes: Votes
    voted_from: np.ndarray  # (N,) the patch under each vote
    peaks: Peaks
    evidence: Evidence
    pieces: np.ndarray  # (P,)

    @classmethod
    def on(cls, mesh: Mesh, glance: Glance, network: Segmenter) -> "Found":
        """`mesh` is welded."""
        kept, original = distinct(mesh.faces)  # a repeated triangle would cut the graph at each of its edges
        single = Mesh(mesh.vertices, mesh.faces[kept])
        readings = all_round(single, glance, network)
        votes = Votes.joined([reading.votes for reading in readings])
        peaks = Peaks.of(votes, len(readings), FAINT_SUPPORT)
        patches = Patches.of(single, [it.view for it in readings], np.vstack([it.borders for it in readings]))
        evidence = Evidence.of(patches, readings, peaks)
        near = np.isfinite(KDTree(peaks.centres).query(patches.centres, distance_upper_bound=TOOTH_REACH_MM)[0])
        pieces = shared_out(patches, evidence, tooth_or_gum(patches, evidence, near))
        voted_from = patches.of_faces[np.concatenate([reading.view.faces[reading.voters] for reading in readings])]
        return cls(
            mesh, replace(patches, of_faces=patches.of_faces[original]), votes, voted_from, peaks, evidence, pieces
        )

    @cached_property
    def up(self) -> np.ndarray:
        return self.votes.up

    @cached_property
    def claimed_mm2(self) -> np.ndarray:
        """The area (T,) that votes for each peak."""
        return self.patches.areas @ self.evidence.shares[:, 1:]

    def surface_of(self, chosen: np.ndarray) -> Mesh:
        """The triangles of these patches (P,)."""
        return Mesh(self.mesh.vertices, self.mesh.faces[chosen[self.patches.of_faces]])
