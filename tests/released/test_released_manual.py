"""The Python that the manual of 0.1.0 shows, as a program written from it would run it."""

from pathlib import Path

import pytest

import cuspid
from cuspid import intake
from cuspid.analysis import analyse, suggest_attachments
from cuspid.crowns import crown_model, dentition, shaping
from cuspid.crowns.sampler import CrownSampler
from cuspid.outputs.exporting import export
from cuspid.outputs.video import render
from cuspid.planning import alternatives
from cuspid.setup import auto_setup
from cuspid.teeth import prepare
from cuspid_shared.delivery.options import VideoOptions
from cuspid_shared.settings import Settings, SetupOptions

RELEASE = Path(__file__).with_name("0.1.0")


@pytest.fixture(scope="module")
def case():
    return intake.load_case(RELEASE / "initial", None, numbers={})


def test_cases_are_read_and_recognized(case):
    found = intake.recognize({f"Tooth {tooth}": mesh for tooth, mesh in case.teeth.items()})
    assert set(found.numbers.values()) == set(found.case.teeth) == set(case.teeth)
    assert not found.gums and not found.left_out and not case.gums and case.target is None


def test_setup_and_analysis(case):
    teeth = prepare(case.teeth)
    setup = auto_setup(teeth, Settings(setup=SetupOptions(incisor_advance_mm=4)))
    assert set(setup.target) == set(teeth) and not setup.overjet_left_mm
    assert all(isinstance(note, str) for note in setup.notes) and sum(setup.crowding_left_mm.values()) < 1
    assert analyse(teeth, setup.target)
    assert {it["tooth"] for it in suggest_attachments(teeth, setup.target)} <= set(teeth)


def test_plans_and_their_outputs(case):
    held = min(case.teeth)
    plan = cuspid.plan(case, lock=(held,), limits=cuspid.Limits(rotation_deg=1.5))
    assert len(plan.poses[held]) == plan.stages + 1 and plan.check["faults"] == []
    assert (cuspid.export, cuspid.render) == (export, render) and VideoOptions(view="sheet").view == "sheet"
    assert all(it.valid for it in alternatives(case, cuspid.Settings(), 2))
    assert issubclass(cuspid.BadInput, cuspid.CuspidError) and issubclass(cuspid.NoValidPlan, cuspid.CuspidError)


def test_crowns():
    crowns = crown_model(36)
    assert crowns.sample(2, seed=0).shape == tuple(CrownSampler(36).sample(2).shape) == (2, 10242, 3)
    shape = shaping.like(dentition(seed=0)[36], 36)
    blended = shaping.mesh_of(shaping.blend(shape, shaping.variation(shape, seed=1), 0.5))
    assert blended.faces.shape == crowns.faces.shape
