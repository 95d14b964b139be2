import numpy as np
import pytest

import cuspid
from cuspid.simulation.cases import simulate
from cuspid.simulation.scans.whole import scanned_jaw
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh


@pytest.fixture(scope="session")
def truths():
    """Both jaws of a simulated mouth that no model has seen, with their true labels."""
    mouth = simulate(4_000_000, 0, ("crowding",))
    jaws = {}
    for arch in fdi.ARCHES:
        frames = {tooth: mouth.start[tooth] for tooth in fdi.along_arch(mouth.start, arch)}
        crowns = {tooth: Mesh(mouth.solids[tooth].vertices, mouth.solids[tooth].faces) for tooth in frames}
        jaws[arch] = scanned_jaw(crowns, frames, cell_mm=0.4)
    return jaws


@pytest.fixture(scope="session")
def upper(truths):
    return cuspid.segment(truths["upper"].mesh)


@pytest.fixture(scope="session")
def top_of(upper):
    """The point of an upper tooth that someone who looks at the bite would click."""

    def top(tooth):
        points = upper.cut(tooth).vertices
        return points[np.linalg.norm(points - (points.mean(0) - (0, 4, 0)), axis=1).argmin()]

    return top
