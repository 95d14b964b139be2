from dataclasses import replace

import numpy as np
import pytest

import cuspid
from cuspid import Corrector
from cuspid.evaluation.segmentation import Score
from cuspid.geometry.surface import rim
from cuspid.segmentation.editing import tooth_at


def agrees(scan, right, least=0.9):
    result = Score.of(right, scan.labels, False)
    return not result.wrong and min(result.ious.values()) > least


def spoiled(scan, table):
    return replace(scan, labels=np.array([table.get(it, it) for it in range(100)])[scan.labels])


@pytest.fixture(params=["segmented", "labelled"])
def scan(request, upper, truths):
    return upper if request.param == "segmented" else truths["upper"]


def test_a_click_adds_a_missed_tooth_and_ends_the_doubt(scan, top_of):
    lacking = replace(spoiled(scan, {14: 0}), unsure=(14, 27), reasons={14: "missed", 27: "margin"})
    added = Corrector(lacking).added(top_of(14))
    assert agrees(added, scan) and added.reasons == {27: "margin"}
    assert added.same_teeth(lacking) == {tooth: tooth for tooth in lacking.teeth}


def test_a_click_adds_a_tooth_of_which_the_network_knows_nothing(upper, top_of):
    corrector = Corrector(spoiled(upper, {26: 0}))
    found = corrector.eye.draft(upper.mesh).found
    blind = replace(found, pieces=0 * found.pieces, evidence=found.evidence._replace(logits=0 * found.pieces - 7.0))
    taken = corrector.eye.draft(upper.mesh).patches_of(corrector.scan.labels > 0)
    chosen = tooth_at(blind, top_of(26), taken)[found.patches.of_faces]
    assert Score.of(upper, np.where(chosen, 26, corrector.scan.labels), False).ious[26] > 0.85


def test_splitting_two_teeth_moves_the_numbers_behind_them_on(scan):
    merged = spoiled(scan, {25: 24, 26: 25, 27: 26})
    contact = scan.cut(24).vertices[rim(scan.cut(24).faces)[0][:, 0]]
    click = contact[np.linalg.norm(contact - scan.cut(25).vertices.mean(0), axis=1).argmin()]
    assert agrees(Corrector(merged).split(click), scan)


def test_merging_the_halves_of_a_molar_takes_the_numbers_behind_it_back(upper, top_of):
    halved = Corrector(upper).split(top_of(16))
    assert len(halved.teeth) == 15
    halves = np.unique(halved.labels[upper.labels == 16]).tolist()
    assert np.array_equal(Corrector(halved).merged(*halves).labels, upper.labels)


def test_the_rest_follow_a_new_number(upper):
    shifted = spoiled(
        upper, {11: 21, 12: 11, 13: 12, 14: 13, 15: 14, 16: 15, 17: 16} | {n: n + 1 for n in range(21, 28)}
    )
    assert np.array_equal(Corrector(shifted).renumbered(21, 11).labels, upper.labels)


def test_a_number_that_the_shape_speaks_against_is_kept(upper):
    assert Corrector(upper).renumbered(27, 28).same_teeth(upper) == {it: it + (it == 27) for it in upper.teeth}


def test_a_margin_is_brushed_and_redrawn(scan):
    tooth = scan.cut(11)
    edge = tooth.vertices[rim(tooth.faces)[0][:, 0]]
    lip = edge[(edge[:, 2] > edge[:, 2].mean()) & (edge[:, 1] > np.quantile(edge[:, 1], 0.6))]
    stroke = lip[lip[:, 0].argsort()]
    bitten = Corrector(scan).brushed(11, stroke[len(stroke) // 2], 2.0, erase=True)
    assert bitten.differs_in(scan) == {0, 11} and not agrees(bitten, scan, 0.97)
    assert agrees(Corrector(bitten).redrawn(11, stroke), scan, 0.975)
    middle = stroke[len(stroke) // 2]
    inward = tooth.vertices[np.linalg.norm(tooth.vertices - middle - (0, -3, 1.5), axis=1).argmin()]
    slit = Corrector(scan).brushed(11, np.array([middle, inward]), 0.9, erase=True)
    assert agrees(Corrector(slit).redrawn(11, stroke), scan, 0.975)
    assert np.sum(Corrector(bitten).brushed(11, stroke, 2.0).labels == 11) > np.sum(scan.labels == 11)


def test_corrections_survive_saving_and_segmenting_again(upper, tmp_path):
    edge = upper.cut(11).vertices[upper.cut(11).vertices[:, 1].argmax()]
    corrected = Corrector(Corrector(Corrector(upper).removed(17)).brushed(11, edge, 1.5)).renumbered(27, 28)
    wrong_elsewhere = spoiled(corrected, {24: 0})
    opened = cuspid.Case.load(cuspid.Case.from_scans(wrong_elsewhere).save(tmp_path))
    again = Corrector(opened.scans["upper"]).segmented_again()
    assert np.array_equal(again.labels, corrected.labels) and not again.unsure


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda it, top: it.added(top(11)), "tooth 11 already"),
        (lambda it, top: it.added(top(11) + 100), "not on the scan"),
        (lambda it, top: it.merged(11, 16), "do not touch"),
        (lambda it, top: it.removed(18), "no tooth 18"),
        (lambda it, top: it.renumbered(11, 41), "other jaw"),
        (lambda it, top: it.renumbered(11, 17), "not enough numbers"),
    ],
)
def test_a_correction_that_makes_no_sense_is_refused(upper, top_of, edit, message):
    with pytest.raises(cuspid.BadInput, match=message):
        edit(Corrector(upper), top_of)


def test_a_target_follows_its_tooth_to_a_new_number_and_a_setting_never_passes_to_another(upper):
    case = replace(cuspid.Case.from_scans(upper), target={tooth: tooth * np.eye(4) for tooth in upper.teeth})
    shifted = spoiled(upper, {26: 27, 27: 28})
    target = case.with_scan("upper", shifted).target
    assert (26 in target, target[27][0, 0], target[28][0, 0]) == (False, 26, 27)
    with pytest.raises(cuspid.BadInput, match="settings name tooth 27"):
        replace(case, settings=cuspid.Settings(extract={27: 1})).with_scan("upper", shifted)


def test_a_correction_that_spoils_a_tooth_makes_it_unsure(upper, top_of):
    corrector = Corrector(upper)
    assert "merged" in corrector.merged(24, 25).reasons.values()
    assert corrector.split(top_of(16)).unsure
    gum = upper.cut(0).vertices
    start = top_of(11)
    tail = [gum[np.linalg.norm(gum - start - (0, step, -step / 2), axis=1).argmin()] for step in range(2, 16)]
    assert corrector.brushed(11, np.array(tail), 1.5).reasons == {11: "margin"}


def test_a_dab_of_the_brush_ends_only_a_doubt_about_the_margin(upper, top_of):
    for reason, left in (("margin", {}), ("merged", {11: "merged"})):
        doubted = replace(upper, unsure=(11,), reasons={11: reason})
        assert Corrector(doubted).brushed(11, top_of(11), 0.5, erase=True).reasons == left
