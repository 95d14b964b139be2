"""Cases built from the mean crowns, for tests that need no outside data."""

import numpy as np

from cuspid.anatomy.mean_crowns import mean_crown, template_of
from cuspid.intake import write_stl
from cuspid.intake.case import Case
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.movements import amounts_of, moved_frame

ALL = [tooth for tooth in fdi.PERMANENT if fdi.position(tooth) < 8]
CLOSED_MM = 5.5  # the drop at which the back teeth meet. By default the jaws stand apart, out of each other's way
UPPER_FRONT = [13, 12, 11, 21, 22, 23]
# The lateral incisor stands behind its neighbours, which have closed in on its place.
BLOCKED_OUT = {12: {"buccal_mm": -4.2}, 11: {"mesial_mm": -1.0}, 13: {"mesial_mm": 1.2}}


def crown(tooth):
    faces = template_of(tooth)[0].faces.astype(np.int32)
    return Mesh(mean_crown(tooth).points * 0.98, faces[:, ::-1] if fdi.is_left(tooth) else faces)


def place(tooth, drop_mm=7.2):
    frame = mean_crown(tooth).place.copy()
    frame[1, 3] -= drop_mm * fdi.is_lower(tooth)
    return frame


def as_scanned(mesh):
    """A crown in its own frame, without its base and contact walls."""
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    across = corners.mean(1)[:, 0]
    seen = (normals[:, 2] > -0.6 * np.linalg.norm(normals, axis=1)) & (across > across.min() + 0.35)
    return Mesh(mesh.vertices, mesh.faces[seen & (across < across.max() - 0.35)])


def mouth(teeth=ALL, displaced=None, *, scanned=False, lying=None, drop_mm=7.2):
    """A case whose target is the mean arch, and whose teeth start `displaced` from it by clinical movements."""
    lying = np.eye(4) if lying is None else lying
    meshes, target = {}, {}
    for tooth in teeth:
        end = lying @ place(tooth, drop_mm)
        start = moved_frame(tooth, end, amounts_of((displaced or {}).get(tooth, {})))
        meshes[tooth] = (as_scanned(crown(tooth)) if scanned else crown(tooth)).moved(start)
        target[tooth] = end @ rigid.inverse(start)
    return Case(meshes, target)


def write_case(case, folder):
    for state in ("initial", "target"):
        (folder / state).mkdir(parents=True)
    for tooth, mesh in case.teeth.items():
        write_stl(mesh, folder / "initial" / f"{tooth}.stl")
        write_stl(mesh.moved(case.target[tooth]), folder / "target" / f"{tooth}.stl")


def random_motion(seed):
    rng = np.random.default_rng(seed)
    return rigid.from_vector(np.concatenate([rng.uniform(-100, 100, 3), rng.normal(size=3) * 2]))


def degrees_between(frame, other):
    return np.degrees(np.linalg.norm(rigid.between(frame, other)[..., 3:], axis=-1))
