"""Strongly rotated teeth."""

from dataclasses import replace

import numpy as np
import pytest

import cuspid
from cuspid.outputs.treatment import Treatment
from cuspid.teeth import prepare
from cuspid.teeth.facing import faced
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from tests.mean_mouth import ALL, crown, degrees_between, mouth, place

UPPER = fdi.along_arch(ALL, "upper")


def true_frame(case, tooth):
    return rigid.inverse(case.target[tooth]) @ place(tooth)


def featureless(tooth, rotation_deg):
    """An arch in which one crown is the same from the cheek and from the tongue."""
    case, own = mouth(fdi.along_arch(ALL, fdi.arch_of(tooth)), {tooth: {"rotation_deg": rotation_deg}}), crown(tooth)
    half = own.faces[own.vertices[own.faces, 1].max(1) > 0]
    both = Mesh(np.vstack([own.vertices, own.vertices * (-1, -1, 1)]), np.vstack([half, half + len(own.vertices)]))
    return replace(case, teeth=case.teeth | {tooth: both.moved(true_frame(case, tooth))})


@pytest.mark.parametrize("form", [(), ("--open",)], ids=["closed", "open"])
@pytest.mark.parametrize("degrees", [90, -120, 180])
def test_real_crowns_face_the_right_way_or_are_in_doubt(real_case, form, degrees):
    upright = prepare(cuspid.load_case(real_case("a-natural", *form) / "initial").teeth)
    spin = rigid.from_vector(np.radians(degrees) * np.eye(6)[5])
    turned = prepare({it: own.mesh.moved(own.frame @ spin @ rigid.inverse(own.frame)) for it, own in upright.items()})
    wrong = {it for it, own in turned.items() if degrees_between(own.frame, upright[it].frame @ spin) > 5}
    doubtful = {it for it, own in turned.items() if own.is_doubtful}
    symmetric = {37, 47} if degrees == 180 else set()  # reversed, they pass for upright, and are left so
    assert wrong <= doubtful | symmetric and len(doubtful) <= 2
    assert not any(own.is_doubtful for own in upright.values())


def test_setup_turns_a_canine_back_from_facing_the_tongue_and_its_attachment_is_on_the_lip_side():
    case = mouth(UPPER, {13: {"rotation_deg": 120}})
    plan = cuspid.plan(replace(case, target=None), method="optimize")
    assert degrees_between(plan.poses[13][-1] @ true_frame(case, 13), place(13)) < 15
    (attachment,) = [each for each in plan.attachments if each["tooth"] == 13]
    assert np.array(attachment["place"])[:3, 1] @ true_frame(case, 13)[:3, 1] > 0.7
    assert [each["teeth"] for each in plan.findings if each["kind"] == "rotated"] == [[13]]


@pytest.mark.parametrize("tooth", [15, 25, 35, 45])
def test_where_the_shape_cannot_tell_the_user_is_asked_and_followed(tooth):
    case = featureless(tooth, 90)  # its mesial side toward the cheek, and so its cheek side distal
    teeth = prepare(case.teeth)
    with pytest.raises(cuspid.BadInput, match="facing=") as asked:
        faced(teeth, cuspid.Settings(), None, DEFAULT_WORKSPACE)
    assert asked.value.teeth == [tooth]
    assert faced(teeth, cuspid.Settings(lock=(tooth,)), None, DEFAULT_WORKSPACE) == teeth
    for way, sign in (("distal", 1), ("mesial", -1)):
        told = faced(teeth, cuspid.Settings(facing={tooth: way}), None, DEFAULT_WORKSPACE)[tooth]
        assert sign * told.frame[:3, 1] @ true_frame(case, tooth)[:3, 1] > 0.8


def test_an_incisor_that_the_target_turns_away_keeps_its_frame_and_is_pointed_out():
    case = mouth([16, 13, 11, 23, 26])
    plan = cuspid.plan(case, method="optimize", moves={11: {"rotation_deg": 70}})
    again = cuspid.plan(replace(case, target={it: poses[-1] for it, poses in plan.poses.items()}), method="optimize")
    assert degrees_between(again.frames[11], place(11)) < 10
    assert [each["level"] for each in again.findings if each["kind"] == "rotated"] == ["warning"]


@pytest.mark.parametrize("degrees", [90, -90, 170])
def test_a_given_target_tells_which_way_a_tooth_faces_and_export_agrees(degrees):
    case = featureless(15, degrees)
    case = replace(case, teeth={tooth: case.teeth[tooth] for tooth in (17, 15, 13, 11, 23)})
    plan = cuspid.plan(case, method="optimize")
    again = Treatment(case, plan)
    assert again.plan.valid
    assert min(it[:3, 1] @ true_frame(case, 15)[:3, 1] for it in (plan.frames[15], again.teeth[15].frame)) > 0.8
