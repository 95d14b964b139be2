"""What users stored with a release must open whole in every later one. These files are never made again."""

import json
from pathlib import Path

import numpy as np
import pytest

import cuspid
from cuspid.intake import meshes_for_plan
from cuspid.staging.check import check_plan
from cuspid.teeth import prepare
from cuspid_shared.plan.pontic import pontics_of
from cuspid_shared.records import without
from tests.mean_mouth import BLOCKED_OUT, UPPER_FRONT, mouth

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/plan.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_its_plan_opens_whole_and_finds_its_meshes(release):
    plan = cuspid.Plan.load(release)
    stored, written = json.loads((release / "plan.json").read_bytes()), json.loads(json.dumps(plan.to_dict()))
    assert without(stored, written) == {}  # a later release may add, but neither lose nor change
    assert not plan.unknown and not plan.settings.unknown
    assert check_plan(plan, prepare(meshes_for_plan(release / "initial", plan).teeth))["faults"] == []
    (pontic,) = pontics_of(plan)
    assert (pontic.tooth, len(pontic.mesh.vertices), len(pontic.matrices)) == (15, 10242, plan.stages + 1)


def test_its_crown_model_gives_the_same_crown(release):
    crown = cuspid.crown_model(41, release / "crowns.safetensors").decode(np.linspace(-1, 1, 16)[None])[0]
    assert crown[::500] == pytest.approx(np.loadtxt(release / "crown.txt"), abs=1e-3)


def test_its_motion_model_plans(release):
    assert cuspid.plan(mouth(UPPER_FRONT, BLOCKED_OUT), model=str(release / "motion.safetensors")).valid
