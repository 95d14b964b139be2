import numpy as np
import pytest

import cuspid
from cuspid.analysis import suggest_attachments
from cuspid.crowns.fitting.pontic import add_pontic
from cuspid.intake import load_case, write_stl
from cuspid.outputs.attachments import accepting
from cuspid.outputs.treatment import Treatment
from cuspid.teeth import prepare
from tests.mean_mouth import mouth, random_motion

TEETH = [15, 13, 12, 11, 21, 22, 23, 43, 42, 41, 31, 32]
DISPLACED = {13: {"rotation_deg": 5.5}, 11: {"buccal_mm": 0.5}, 41: {"buccal_mm": -0.4}}


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    """Holds `initial/`, lying askew, and a plan with a pontic at 14, an attachment on 13, and 22 extracted."""
    folder = tmp_path_factory.mktemp("Jane Doe")
    made = mouth(TEETH, DISPLACED, lying=random_motion(3))
    (folder / "initial").mkdir()
    for tooth, mesh in made.teeth.items():
        write_stl(mesh, folder / "initial" / f"Jane Doe {tooth}.stl")
    case = cuspid.Case(load_case(folder / "initial").teeth, made.target)
    plan, teeth = cuspid.plan(case, method="optimize", extract={22: 1}), prepare(case.teeth)
    plan.attachments = suggest_attachments(teeth, {tooth: poses[-1] for tooth, poses in plan.poses.items()})
    add_pontic(plan, teeth, 14)
    assert plan.stages == 3 and not np.allclose(plan.poses[13][-1], np.eye(4))
    accepting(plan, [13]).save(folder)
    return folder


@pytest.fixture(scope="package")
def case(folder):
    return load_case(folder / "initial")


@pytest.fixture
def plan(folder):
    return cuspid.Plan.load(folder)


@pytest.fixture(scope="package")
def treatment(case, folder):
    return Treatment(case, cuspid.Plan.load(folder))
