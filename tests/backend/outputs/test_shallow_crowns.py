import numpy as np
import pytest

import cuspid
from cuspid.geometry.parts import part
from cuspid.geometry.queries import first_hits
from cuspid.outputs.printing.models import StageModels
from cuspid.outputs.treatment import Treatment
from tests.mean_mouth import crown, mouth, place


@pytest.mark.parametrize("height_mm", [2.8, 3.6])
def test_nothing_stands_on_the_biting_surface_of_a_barely_erupted_molar(height_mm):
    whole = crown(47)
    x, y, z = whole.vertices.T
    fossa = 1.3 * np.exp(-(x**2 + y**2) / 6) * (z > 0)
    vertices = whole.vertices - np.outer(fossa, (0, 0, 1))
    top = part(vertices, whole.faces[(z[whole.faces] > z.max() - height_mm).all(1)]).moved(place(47))
    case = mouth([44, 45, 46, 47], {44: {"buccal_mm": 0.2}})
    case = cuspid.Case(case.teeth | {47: top}, case.target)
    treatment = Treatment(case, cuspid.plan(case, method="optimize"))
    models = StageModels(treatment.jaws[0], treatment.gums()[0], "CODE")

    own = top.moved(models.to_printer)
    middle, across = own.vertices.mean(0), np.mgrid[-3:3:0.2, -3:3:0.2, 20:21].reshape(3, -1).T
    down = np.tile([0, 0, -1.0], (len(across), 1))
    assert first_hits(models.stage(0), middle + across, down) == pytest.approx(
        first_hits(own, middle + across, down), abs=0.02
    )
