import numpy as np
import pytest
import trimesh

import cuspid
from cuspid.evaluation.segmentation import Score, score
from cuspid.geometry.parts import joined
from cuspid.geometry.queries import distances_mm
from cuspid.geometry.sampling import areas_of
from cuspid.geometry.surface import rim
from cuspid.intake import read_mesh
from cuspid.intake.segmenting.doubts import doubts
from cuspid.intake.segmenting.draft import Eye
from cuspid.intake.segmenting.mending import mended
from cuspid.segmentation.editing import half_of
from cuspid.simulation.scans.hard import hard_jaw
from cuspid.simulation.scans.whole import only
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import MAX_TRIANGLES_A_SCAN, Mesh
from scripts.measure.segmentation.jaws import real_scan

UPPER = sorted(tooth for tooth in fdi.along_arch(fdi.PERMANENT, "upper") if fdi.position(tooth) < 8)


def mean_iou(result):
    return np.mean(list(result.ious.values()))


@pytest.mark.parametrize("arch", fdi.ARCHES)
def test_each_tooth_is_found_and_numbered_without_being_told_the_jaw(truths, arch):
    result = score(truths[arch])
    assert (len(result.ious), result.wrong) == (14, 0)
    assert mean_iou(result) > 0.94


def test_pose_welding_and_winding_do_not_matter(truths):
    truth, random = truths["lower"], np.random.default_rng(0)
    corners = truth.mesh.moved(rigid.from_vector(np.array([300, -50, 20, 2, 1, -1.0]))).vertices[truth.mesh.faces]
    corners = np.where(random.random((len(corners), 1, 1)) < 0.7, corners[:, ::-1], corners)
    soup = Mesh(corners.reshape(-1, 3).astype(np.float32), np.arange(corners.size // 3).reshape(-1, 3))
    result = score(cuspid.Scan(soup, truth.labels))
    assert not result.wrong and mean_iou(result) > 0.94


@pytest.mark.parametrize("side", [1, -1])
def test_a_quadrant_is_numbered_on_its_own_side(truths, side):
    truth = truths["lower"]
    quadrant = only(truth, side * truth.mesh.vertices[truth.mesh.faces[:, 0], 0] > 12)
    result = score(quadrant)
    assert len(result.ious) >= 4 and not result.misnumbered and len(result.missed) <= 1


def test_a_cast_with_a_base_and_debris():
    truth, traits = hard_jaw(1012)
    assert traits >= {"base", "debris", "worn"}
    assert not score(truth).wrong


def test_margins_cross_the_triangles_and_teeth_keep_the_scans_surface(upper):
    smooth = upper.cut(16)
    assert not np.isin(smooth.vertices[rim(smooth.faces)[0], 0], upper.mesh.vertices[:, 0]).all()
    assert distances_mm(smooth.vertices, upper.mesh).max() < 1e-6
    whole = sum(areas_of(it.vertices[it.faces]).sum() for it in map(upper.cut, (0, *upper.teeth)))
    assert whole == pytest.approx(areas_of(upper.mesh.vertices[upper.mesh.faces]).sum(), rel=0.005)


def test_a_saw_tooth_becomes_a_circle_with_the_same_bits_in_every_release():
    x, y = np.mgrid[:40, :40].reshape(2, -1)
    corner = np.flatnonzero((x < 39) & (y < 39))[:, None]
    faces = (corner + np.array([0, 40, 41, 0, 41, 1])).reshape(-1, 3)
    sheet = Mesh(np.column_stack([x / 4, y / 4, x * y % 7 / 64]), faces)
    inside = ((x - 20) ** 2 + (y - 19) ** 2 < 150)[faces[:, 0]]
    smooth, jagged = (cuspid.Scan(sheet, 11 * inside, smooth=it).cut(11) for it in (True, False))
    edges = [it.vertices[rim(it.faces)[0][:, 0], :2] for it in (smooth, jagged)]
    wobbles = [np.linalg.norm(edge - edge.mean(0), axis=1).std() for edge in edges]
    assert wobbles[0] < 0.04 < 0.08 < wobbles[1]
    assert smooth.hash[:16] == "607b36e9315d0793"  # stored plans find their teeth by these


@pytest.mark.parametrize("fault", ["split", "merged", "missed"])
def test_a_split_a_merged_and_a_missed_tooth_are_mended(upper, fault):
    draft = Eye().draft(upper.mesh)
    pieces = {tooth: draft.piece_of(upper.labels == tooth) for tooth in upper.teeth}
    if fault == "split":
        half = half_of(draft.found, (molar := pieces.pop(16)).chosen, molar.centre)
        pieces |= {1: draft.piece(half), 2: draft.piece(molar.chosen & ~half)}
    elif fault == "merged":
        pieces[1] = draft.piece(pieces.pop(24).chosen | pieces.pop(25).chosen)
    else:
        del pieces[14]
    found, named = mended(draft, list(pieces.values()), "upper", {})
    labels = sum(found[index].chosen * tooth for index, tooth in named.numbers.items())[draft.found.patches.of_faces]
    assert not Score.of(upper, labels, False).wrong


@pytest.mark.parametrize("lost", [14, 27])
def test_a_standing_tooth_without_a_number_is_unsure(upper, lost):
    draft = Eye().draft(upper.mesh)
    pieces = [draft.piece_of(upper.labels == tooth) for tooth in upper.teeth if tooth != lost]
    assert doubts(draft.found, pieces, draft.namer.named(pieces, "upper")) == {lost: "missed"}


def test_what_is_no_jaw_is_refused(truths):
    ball = trimesh.creation.icosphere(4, 30)
    with pytest.raises(cuspid.BadInput, match="No teeth were found"):
        cuspid.segment(Mesh(ball.vertices, ball.faces))
    with pytest.raises(cuspid.BadInput, match="No teeth were found"):
        cuspid.segment(Mesh(np.zeros((3, 3)), np.array([[0, 1, 2]])))
    with pytest.raises(cuspid.BadInput, match="not numbers"):
        cuspid.segment(Mesh(ball.vertices * np.nan, ball.faces))
    with pytest.raises(cuspid.BadInput, match="Decimate"):
        cuspid.segment(Mesh(ball.vertices, np.broadcast_to(ball.faces[0], (MAX_TRIANGLES_A_SCAN + 1, 3))))
    with pytest.raises(cuspid.BadInput, match="both jaws"):
        cuspid.segment(joined(only(it, it.mesh.vertices[it.mesh.faces[:, 0], 0] > 15).mesh for it in truths.values()))


def test_the_real_scan_and_the_real_cast(reference):
    result = score(real_scan(reference / "data"))
    assert (len(result.ious), result.wrong) == (14, 0) and mean_iou(result) > 0.95
    assert cuspid.segment(read_mesh(reference / "data" / "scan" / "cast.ply")).teeth == UPPER


def test_repeated_triangles_do_not_matter(truths, upper):
    mesh = truths["upper"].mesh
    twice = cuspid.segment(Mesh(mesh.vertices, np.vstack([mesh.faces, mesh.faces[:, ::-1]])))
    assert np.mean(twice.labels == np.tile(upper.labels, 2)) > 0.99


def test_a_crown_that_the_scanner_lost_is_not_taken_for_a_missing_tooth(truths):
    assert cuspid.segment(only(truths["upper"], truths["upper"].labels != 16).mesh).reasons.get(16) == "hole"
