import numpy as np
import pytest

import cuspid
from cuspid.simulation.cases import simulate
from cuspid.simulation.scans.whole import scanned_arch
from cuspid_shared import fdi


@pytest.fixture(scope="session")
def truths():
    """Both jaws of a simulated mouth that no model has seen, with their true labels."""
    mouth = simulate(4_000_000, 0, ("crowding",))
    return {arch: scanned_arch(mouth, arch, cell_mm=0.4) for arch in fdi.ARCHES}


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
