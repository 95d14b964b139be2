"""The statistical shape model that the shipped crowns learn from, as distributions of synchronized spectra."""

from dataclasses import dataclass
from pathlib import Path

import igl
import numpy as np
from scipy.spatial import cKDTree

from cuspid.anatomy.mean_crowns import MIRROR, mean_crown
from cuspid.crowns.model.pairing import paired
from cuspid.crowns.model.reference_mesh import ReferenceMesh, along
from cuspid.crowns.model.spectrum import harmonics
from cuspid.crowns.training.synchronize import synchronized
from cuspid.geometry.sampling import Cloud
from cuspid.geometry.surface import vertex_normals
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from scripts.train.crown_meshing import meshed

SMOOTHNESS = 1e-3  # against bending, when the offsets of 1,500 points are carried to the mesh
SLIDING, STRAIN = 0.03, 0.2  # the cost of moving along the surface, and of straining it, against moving across it
USUAL_STRAIN = 0.2


@dataclass(frozen=True, eq=False)
class Side:
    """A sample's spectrum is `centre` (k, 3) plus standard normal multiples of `modes` (64, k, 3)."""

    centre: np.ndarray
    modes: np.ndarray


class ShapeModel:
    def __init__(self, path: Path) -> None:
        self.data = dict(np.load(path))
        self.teeth: list[int] = self.data["fdi"].tolist()

    def size_spread(self, kind: int) -> float:
        twins = [self.teeth.index(tooth) for tooth in (kind, fdi.mirrored(kind))]
        return float(np.sqrt(self.data["scale_covariance"][twins, twins].mean()))

    def spectra(self, kind: int, template: ReferenceMesh, count: int, seed: int) -> np.ndarray:
        """Samples (count, k, 3), in turn of the right tooth and of the mirrored left one."""
        random, sides = np.random.default_rng([seed, kind]), (kind, fdi.mirrored(kind))
        halves = []
        for side in (self._side(tooth, template) for tooth in sides):
            halves.append(side.centre + np.tensordot(random.normal(size=(count // 2, len(side.modes))), side.modes, 1))
        return np.stack(halves, axis=1).reshape(-1, *halves[0].shape[1:])

    def _side(self, tooth: int, template: ReferenceMesh) -> Side:
        """The two sides were modelled on unrelated points, so each is synchronized with the template."""
        index = self.teeth.index(tooth)
        place = rigid.inverse(mean_crown(tooth).place)
        place = MIRROR @ place if fdi.is_left(tooth) else place
        points = rigid.move(place, self.data["mean"][index])
        place[:3, 3] -= points.mean(0)
        normals = vertex_normals(template.mesh)
        tree = cKDTree(template.mesh.vertices)
        for _ in range(20):
            points = rigid.move(place, self.data["mean"][index])
            scan = Cloud(points, normals[tree.query(points)[1]], np.ones(len(points)))
            pairs = paired(scan, template.mesh.vertices, template.mesh.faces, reach_mm=1.0)
            jacobian = np.hstack([pairs.normal, np.cross(points, pairs.normal)])
            place = rigid.from_vector(-np.linalg.lstsq(jacobian, pairs.miss_mm, rcond=None)[0]) @ place
        centre = np.zeros((len(template.eigenvalues), 3))
        if fdi.is_left(tooth):
            centre = synchronized(scan, template, centre)
        at_points = template.basis[cKDTree(template.vertices(centre)).query(points)[1]]
        bending = np.diag(SMOOTHNESS * len(points) * template.eigenvalues**2)
        carry = np.linalg.solve(at_points.T @ at_points + bending, at_points.T)
        offsets = self.data["modes"][index] * np.sqrt(self.data["variance"][index])[:, None, None]
        return Side(centre, carry @ offsets @ place[:3, :3].T)


def template_for(kind: int) -> ReferenceMesh:
    """As it will be read back from the model's file."""
    mesh = meshed(mean_crown(kind))
    own = harmonics(mesh)
    return ReferenceMesh.from_arrays(ReferenceMesh(mesh, own.basis, own.eigenvalues).to_arrays())


def evened(spectra: np.ndarray, template: ReferenceMesh) -> np.ndarray:
    """The same surfaces (N, k, 3), to about 0.003 mm, with their vertices slid so that no edge varies much.

    The shape model's points slide so far along the surface that one sample in ten would fold.
    """
    centre = spectra.mean(0)
    offsets = (spectra - centre).reshape(len(spectra), -1)
    vertices, faces, basis = template.vertices(centre), template.mesh.faces.astype(np.int64), template.basis
    a, b = igl.edges(faces).T
    edges = vertices[a] - vertices[b]
    strains = along(basis[a] - basis[b], edges / np.sum(edges**2, axis=1, keepdims=True))
    across = along(basis, vertex_normals(Mesh(vertices, faces)))
    keeping = across.T @ across / len(across) + SLIDING * np.eye(centre.size)
    emphasis = np.ones(len(edges), np.float32)
    for _ in range(5):
        weighted = strains * np.sqrt(STRAIN * emphasis / len(edges))[:, None]
        evening = np.linalg.solve(keeping + weighted.T @ weighted, keeping).T
        spread = ((offsets[:300] @ evening).astype(np.float32) @ strains.T).std(0)
        emphasis = (emphasis * (spread / USUAL_STRAIN).clip(0.5, 3) ** 2).clip(0.1, 1e4)
    return centre + (offsets @ evening).reshape(spectra.shape)
