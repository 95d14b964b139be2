from dataclasses import replace

import numpy as np
import pytest

from cuspid.crowns.fitting.fit import fit_crown
from cuspid.crowns.fitting.pontic import add_pontic
from cuspid.geometry.contact import overlap_mm
from cuspid.geometry.queries import distances_mm
from cuspid.geometry.solid import Solid
from cuspid.teeth import prepare
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import pontics_of

STILL = np.eye(4)


@pytest.fixture(scope="module")
def teeth(mouth):
    return prepare(mouth)


def without(teeth, *missing):
    return {number: tooth for number, tooth in teeth.items() if number not in missing}


def depth_mm(mesh, solid, pose=STILL):
    return float(overlap_mm(Solid(mesh), solid, STILL, pose, floor_mm=-1))


@pytest.mark.parametrize(("tooth", "contact_mm", "clearance_mm"), [(36, 0.02, 0.15), (12, -0.1, 0.5), (27, 0.02, 0.15)])
def test_the_crown_touches_its_neighbours_and_clears_the_bite(teeth, tooth, contact_mm, clearance_mm):
    others = without(teeth, tooth)
    crown = fit_crown(others, tooth, contact_mm=contact_mm, clearance_mm=clearance_mm)
    placed = crown.mesh.moved(crown.pose)
    depths = {
        number: depth_mm(placed, others[number].solid) for number in others if number % 10 - tooth % 10 in (-1, 0, 1)
    }
    for beside in {tooth - 1, tooth + 1} & set(others):
        assert depths[beside] == pytest.approx(contact_mm, abs=0.01)
    assert (
        max(depth for number, depth in depths.items() if fdi.is_lower(number) != fdi.is_lower(tooth))
        < 0.01 - clearance_mm
    )
    assert distances_mm(teeth[tooth].mesh.vertices, placed).mean() < 0.3


@pytest.mark.parametrize("row", [(45, 46), (11, 21), (26, 27)])
def test_teeth_in_a_row_share_their_gap(teeth, row):
    one, other = (fit_crown(without(teeth, *row), tooth) for tooth in row)
    assert depth_mm(one.mesh.moved(one.pose), Solid(other.mesh), other.pose) == pytest.approx(0.02, abs=0.01)
    assert distances_mm(teeth[row[1]].mesh.vertices, other.mesh.moved(other.pose)).mean() < 0.4


def test_a_shape_is_kept_unless_it_is_too_large(teeth):
    others = without(teeth, 36)
    fitted = fit_crown(others, 36).shape
    small, large = (fit_crown(others, 36, shape=replace(fitted, size_mm=fitted.size_mm * size)) for size in (0.9, 1.1))
    assert small.shape.size_mm == pytest.approx(0.9 * fitted.size_mm) and not small.notes
    assert "smaller" in large.notes[0]
    assert depth_mm(large.mesh.moved(large.pose), others[37].solid) < 0.04


def test_where_there_is_no_gap(teeth):
    with pytest.raises(BadInput, match="stands there"):
        fit_crown(teeth, 36)
    with pytest.raises(BadInput, match="no lower teeth"):
        fit_crown({number: teeth[number] for number in fdi.along_arch(teeth, "upper")}, 36)
    with pytest.raises(BadInput, match="opens the gap"):
        fit_crown(without(teeth, 35), 35, dict.fromkeys((36, 37), slide(teeth, 0.9)))


def slide(teeth, share):
    """The motion that takes the lower left molars this share of the way through tooth 35's place."""
    return rigid.compose(np.eye(3), share * (teeth[34].frame - teeth[35].frame)[:3, 3])


def plan_of(teeth, all_teeth, shares):
    poses = {number: np.tile(STILL, (len(shares), 1, 1)) for number in teeth}
    poses |= dict.fromkeys((36, 37), np.array([slide(all_teeth, share) for share in shares]))
    frames = {number: tooth.frame for number, tooth in teeth.items()}
    return Plan(dict.fromkeys(teeth, ""), frames, poses, poses[11], valid=True)


def assert_clear(plan, teeth):
    for pontic in pontics_of(plan):
        for stage in np.flatnonzero(pontic.visible):
            mesh = pontic.mesh.moved(pontic.matrices[stage])
            around = [
                number for number in (33, 34, 35, 36, 24, 25, 26) if number in teeth and plan.present(number)[stage]
            ]
            assert max(depth_mm(mesh, teeth[number].solid, plan.poses[number][stage]) for number in around) < 0.045


@pytest.mark.parametrize("order", [1, -1], ids=["opening", "closing"])
def test_a_pontic_narrows_and_hides_with_its_gap(teeth, order):
    others = without(teeth, 35)
    plan = plan_of(others, teeth, [0.9, 0.35, 0.15, 0][::order])
    add_pontic(plan, others, 35)
    (pontic,) = pontics_of(Plan.from_dict(plan.to_dict()))
    assert pontic.visible[::order].tolist() == [False, True, True, True]
    assert pontic.scales[::order][1:, 0] == pytest.approx([0.65, 0.85, 1], abs=0.07)
    assert_clear(plan, others)


def test_a_pontic_follows_an_extraction_and_replaces_an_earlier_one(teeth):
    plan = plan_of(teeth, teeth, [0, 0, 0])
    with pytest.raises(BadInput, match="keeps that tooth"):
        add_pontic(plan, teeth, 35)
    plan.extractions = [{"tooth": 35, "stage": 1}]
    for _ in range(2):
        add_pontic(plan, teeth, 35)
    assert [pontic.visible.tolist() for pontic in pontics_of(plan)] == [[False, True, True]]
    assert_clear(plan, teeth)


def test_two_pontics_narrow_together(teeth):
    others = without(teeth, 34, 35)
    plan = plan_of(others, teeth, [0.4, 0])
    for tooth in (35, 34):
        add_pontic(plan, others, tooth)
    a, b = pontics_of(plan)
    assert a.visible.all() and b.visible.all()
    assert [a.scales[0, 0], b.scales[0, 0]] == pytest.approx([0.8, 0.8], abs=0.07)
    assert depth_mm(a.mesh.moved(a.matrices[0]), Solid(b.mesh.moved(b.matrices[0]))) < 0.045
    assert_clear(plan, others)
