"""A tiny case that takes the same road as a real one, to warm a backend up and to prove an installation."""

import numpy as np

from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan

from ..case import Case
from ..crowns import crown_model
from ..planning import plan
from ..teeth.anatomy import mean_crown
from ..teeth.jaw import LOWER_JAW_DROP_MM

TEETH = (12, 11, 21, 41, 31)
SIZE = 0.95  # leaves room between the crowns


def trial_plan() -> Plan:
    teeth = {}
    for tooth in TEETH:
        model, place = crown_model(tooth, coarse=True), mean_crown(tooth).place.copy()
        place[1, 3] -= LOWER_JAW_DROP_MM * fdi.is_lower(tooth)
        teeth[tooth] = Mesh(SIZE * model.sample(1, seed=0)[0], model.faces).moved(place)
    forward = rigid.compose(np.eye(3), np.array([0, 0, 0.6]))
    return plan(Case(teeth, {tooth: np.eye(4) if fdi.is_lower(tooth) else forward for tooth in TEETH}))
