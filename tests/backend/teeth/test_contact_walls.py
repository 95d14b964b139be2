from dataclasses import replace
from itertools import pairwise

import numpy as np

import cuspid
from cuspid.geometry.contact import overlap_mm
from cuspid.staging.check import check_plan
from cuspid.teeth import preparation, prepare
from cuspid.teeth.contact_walls import with_lone_walls
from cuspid.workspace import Workspace
from cuspid_shared import fdi
from tests.backend.setup.mouths import shift
from tests.mean_mouth import mouth


def depths_mm(teeth):
    pairs, still = pairwise(fdi.along_arch(teeth, "upper")), np.eye(4)
    return [float(overlap_mm(teeth[a].solid, teeth[b].solid, still, still, -1.0)) for a, b in pairs]


def flat_walled():
    """Two incisors that stand nearer than their walls would allow, if those were as round as the mean."""
    case = mouth([11, 21], scanned=True)
    closer_mm = 0.4 - depths_mm(with_lone_walls(prepare(case.teeth)))[0]
    return replace(case, teeth=case.teeth | {11: case.teeth[11].moved(shift(x=closer_mm))})


def test_completed_walls_touch_and_do_not_overlap():
    teeth = prepare(flat_walled().teeth)
    assert depths_mm(with_lone_walls(teeth))[0] > 0.3
    assert -0.05 < depths_mm(teeth)[0] < 0.05
    for tooth in teeth.values():
        moved_mm = np.linalg.norm(tooth.completed.vertices - tooth.walls.crown.vertices, axis=1)
        assert moved_mm[tooth.walls.freedom == 0].max() < 0.03


def test_walls_follow_the_neighbours_at_hand_and_are_remembered():
    meshes = flat_walled().teeth
    together = prepare(meshes)
    assert prepare(meshes) == together
    alone = prepare({11: meshes[11]})[11]
    assert alone.completed is alone.walls.crown


def test_a_real_scans_walls_do_not_overlap(reference):
    assert max(depths_mm(prepare(cuspid.load_case(reference / "data" / "scan" / "upper.vtp").teeth))) < 0.05


def test_a_plan_made_on_lone_walls_still_passes(monkeypatch):
    case = flat_walled()
    case = replace(case, target={11: shift(x=0.45, z=0.6), 21: np.eye(4)})
    with monkeypatch.context() as earlier:
        earlier.setattr(preparation, "with_agreeing_walls", lambda teeth: teeth)
        plan = cuspid.plan(case, method="optimize", ipr_front_mm=1.0, workspace=Workspace())
    assert check_plan(plan, prepare(case.teeth))["faults"] == []
    plan.ipr[0]["mm"] = 3.0
    assert check_plan(plan, prepare(case.teeth))["faults"]
