import numpy as np
import pytest

from cuspid.anatomy.jaw import LOWER_JAW_DROP_MM
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.crowns import crown_model, dentition
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh


@pytest.fixture(scope="session")
def turned():
    return rigid.from_vector(np.array([40.0, -7, 12, 1.1, -2.0, 0.4]))


@pytest.fixture(scope="session")
def sample():
    def drawn(tooth, seed=0):
        crowns = crown_model(tooth, coarse=True)
        return Mesh(crowns.sample(1, seed)[0].astype(float), crowns.faces)

    return drawn


@pytest.fixture(scope="session")
def mouth(turned):
    """Generated crowns at their mean places, a little small so that they stand clear, and lying askew."""
    meshes = {}
    for tooth, mesh in dentition(5, coarse=True).items():
        place = mean_crown(tooth).place.copy()
        place[1, 3] -= (LOWER_JAW_DROP_MM - 0.5) * fdi.is_lower(tooth)
        size = 0.95 * np.ptp(mean_crown(tooth).points, axis=0) / np.ptp(mesh.vertices, axis=0)
        meshes[tooth] = Mesh(mesh.vertices * size, mesh.faces).moved(turned @ place)
    return meshes
