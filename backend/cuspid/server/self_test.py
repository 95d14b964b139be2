"""A tiny case that takes the same road as a real one, to warm a backend up and to prove an installation."""

import numpy as np

from cuspid.anatomy.jaw import LOWER_JAW_DROP_MM
from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.crowns import crown_model
from cuspid.intake.case import Case
from cuspid.planning import plan
from cuspid.workspace import Workspace
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

TEETH = (12, 11, 21, 41, 31)
SIZE = 0.95  # leaves room between the crowns


def self_test_case() -> Case:
    teeth = {}
    for tooth in TEETH:
        model, place = crown_model(tooth, coarse=True), mean_crown(tooth).place.copy()
        place[1, 3] -= LOWER_JAW_DROP_MM * fdi.is_lower(tooth)
        teeth[tooth] = Mesh(SIZE * model.sample(1, seed=0)[0], model.faces).moved(place)
    forward = rigid.compose(np.eye(3), np.array([0, 0, 0.6]))
    return Case(teeth, {tooth: np.eye(4) if fdi.is_lower(tooth) else forward for tooth in TEETH})


def self_test_plan(workspace: Workspace) -> Plan:
    return plan(self_test_case(), workspace=workspace)
