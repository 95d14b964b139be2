import csv
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import cuspid
from cuspid.geometry.parts import joined
from cuspid.intake import meshes_for_plan, write_stl
from cuspid.intake.segmenting.draft import Eye
from cuspid.intake.segmenting.overlooked import with_overlooked_teeth
from cuspid.planning.batch import plan_folder
from cuspid.simulation.scans.whole import only
from cuspid_shared.mesh import Mesh


def folder_of(path, meshes, mm=1.0):
    path.mkdir(parents=True)
    for name, mesh in meshes.items():
        write_stl(Mesh(mesh.vertices / mm, mesh.faces), path / name)
    return path


def hashes(case):
    return {tooth: mesh.hash for tooth, mesh in case.teeth.items()}


@pytest.fixture(scope="module")
def jaws(truths):
    return {arch: it.mesh for arch, it in truths.items()}


@pytest.fixture(scope="module")
def bite(truths):
    return joined(only(it, it.mesh.vertices[it.mesh.faces[:, 0], 0] > 15).mesh for it in truths.values())


@pytest.fixture(scope="module")
def scans(tmp_path_factory, jaws, bite):
    meshes = {"upper.stl": jaws["upper"], "lower.stl": jaws["lower"], "BiteScan.stl": bite}
    return folder_of(tmp_path_factory.mktemp("cases") / "patient", meshes)


@pytest.fixture(scope="module")
def planned(scans):
    case = cuspid.load_case(scans)
    return case, cuspid.plan(case)


def test_two_scans_give_a_valid_plan_whose_teeth_are_found_again_without_the_network(scans, planned, tmp_path):
    case, plan = planned
    assert plan.valid and len(plan.poses) == 28 and case.gums.keys() == {"upper", "lower"}
    plan.save(tmp_path)
    for initial in (scans, case.save(tmp_path / "saved")):
        found = meshes_for_plan(initial, cuspid.Plan.load(tmp_path))
        assert hashes(found) == plan.meshes and found.gums["lower"].hash == case.gums["lower"].hash


@pytest.mark.parametrize("names", [("1.stl", "2.stl"), ("lower.stl", "upper.stl")])
def test_the_shape_tells_the_jaws_when_the_names_do_not(jaws, planned, tmp_path, names):
    case = cuspid.load_case(folder_of(tmp_path / "case", dict(zip(names, jaws.values(), strict=True))))
    assert hashes(case) == hashes(planned[0])
    assert any("named as the other jaw" in note for note in case.notes) == ("upper.stl" in names)


def test_files_that_are_only_counted(jaws, bite, planned, tmp_path):
    case = cuspid.load_case(
        folder_of(tmp_path / "case", {"1.stl": jaws["upper"], "2.stl": jaws["lower"], "3.stl": bite})
    )
    assert hashes(case) == hashes(planned[0])


def test_a_bite_scan_is_known_by_its_shape(jaws, bite, tmp_path):
    case = cuspid.load_case(folder_of(tmp_path / "case", {"a.stl": jaws["upper"], "b.stl": bite}))
    assert list(case.scans) == ["upper"] and "scan of the bite" in case.notes[0]
    with pytest.raises(cuspid.BadInput, match="scan of the bite"):
        cuspid.load_case(tmp_path / "case" / "b.stl")


@pytest.mark.parametrize("mm", [10, 25.4, 1000])
def test_the_unit_is_recognized(jaws, tmp_path, mm):
    case = cuspid.load_case(folder_of(tmp_path / "case", {"scan.stl": jaws["lower"]}, mm))
    assert (case.mm_per_input_unit, len(case.teeth)) == (mm, 14)


def test_both_jaws_in_one_file(jaws, planned, tmp_path):
    folder = folder_of(tmp_path / "case", {"mouth.stl": joined(jaws.values())})
    assert hashes(cuspid.load_case(folder)) == hashes(meshes_for_plan(folder, planned[1])) == planned[1].meshes


def test_a_folder_that_is_no_case_is_refused_with_the_cause(jaws, tmp_path):
    box = trimesh.creation.box((60, 50, 20))
    for index, (meshes, message) in enumerate(
        [
            ({"upper.stl": jaws["upper"], "lower.stl": Mesh(box.vertices, box.faces)}, "No teeth .* in lower.stl"),
            ({"upper.stl": Mesh(box.vertices, box.faces)}, "No teeth were found in upper.stl"),
            ({"a.stl": jaws["upper"], "b.stl": jaws["upper"]}, "same jaw"),
            ({"a.stl": jaws["upper"], "b.stl": jaws["lower"], "c.stl": jaws["lower"]}, "3 meshes look like jaws"),
        ]
    ):
        with pytest.raises(cuspid.BadInput, match=message):
            cuspid.load_case(folder_of(tmp_path / str(index), meshes))


def test_an_unsure_tooth_is_planned_but_not_exported_until_it_is_confirmed(run_cuspid, scans, planned, tmp_path):
    case, _ = planned
    upper = replace(case.scans["upper"], unsure=(17,), reasons={17: "margin"})
    doubted = cuspid.plan(cuspid.Case.from_scans(upper), lock=upper.teeth[1:], method="optimize")
    assert (doubted.findings[0]["kind"], doubted.findings[0]["teeth"]) == ("unsure-tooth", [17])
    doubted.save(tmp_path)
    refused = run_cuspid("export", scans, tmp_path, "-o", tmp_path / "models")
    assert refused.returncode == 2 and "--confirm 17" in refused.stderr and not (tmp_path / "models").exists()
    cuspid.export(meshes_for_plan(scans, doubted), doubted, tmp_path / "models", confirm=[17])
    assert (tmp_path / "models" / "upper_00.stl").exists()
    assert "Look at" not in (tmp_path / "models" / "report.html").read_text("utf-8")


def test_the_command_saves_a_case_with_pictures(run_cuspid, scans, planned, tmp_path):
    done = run_cuspid("segment", scans, "--number", "27=28", "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert sorted(it.name for it in tmp_path.iterdir()) == ["case-lower.png", "case-upper.png", "case.cuspid"]
    assert cuspid.load_case(tmp_path).teeth[28].hash == planned[0].teeth[27].hash


def test_a_batch_takes_raw_scans(scans, tmp_path):
    plan_folder(scans.parent, tmp_path, jobs=1)
    (row,) = csv.DictReader((tmp_path / "summary.csv").read_text("utf-8-sig").splitlines())
    assert (row["result"], row["teeth"]) == ("valid", "28")


@pytest.mark.parametrize("lost", [14, 27])
def test_a_tooth_that_was_left_in_the_gum_is_cut_out_and_found_again_for_export(truths, tmp_path, lost):
    truth = truths["upper"]
    scan = replace(truth, labels=np.where(truth.labels == lost, 0, truth.labels))
    meshes = {f"{tooth}.stl": scan.cut(tooth) for tooth in scan.teeth} | {"gum.stl": scan.cut(0)}
    case = cuspid.load_case(folder := folder_of(tmp_path / "case", meshes))
    assert sorted(case.teeth) == truth.teeth
    assert len(case.teeth[lost].faces) == pytest.approx(len(truth.cut(lost).faces), rel=0.1)
    plan = cuspid.plan(case, lock=scan.teeth, method="optimize")
    found = meshes_for_plan(folder, plan)
    assert hashes(found) == plan.meshes and found.gums["upper"].hash == case.gums["upper"].hash


def test_training_and_judging_on_saved_cases(run_cuspid, planned, tmp_path):
    planned[0].confirmed([*planned[0].unsure, 11, 31]).save(tmp_path / "cases" / "one.cuspid")
    model = tmp_path / "own.safetensors"
    trained = run_cuspid("segment", "train", tmp_path / "cases", "-o", model, "--steps", "2")
    assert "Trained on 2 jaws for 2 steps" in trained.stdout, trained.stderr
    judged = run_cuspid("segment", "evaluate", tmp_path / "cases", "--model", model)
    assert "28 of 28" in judged.stdout, judged.stderr


def test_a_label_that_covers_half_of_its_tooth_is_completed(truths):
    truth = truths["upper"]
    distal = truth.mesh.vertices[truth.mesh.faces[:, 0], 2] < truth.cut(27).vertices[:, 2].mean()
    case = cuspid.Case.from_scans(replace(truth, labels=np.where((truth.labels == 27) & distal, 0, truth.labels)))
    mended = with_overlooked_teeth(case, Eye())
    assert len(mended.teeth[27].faces) == pytest.approx(len(truth.cut(27).faces), rel=0.1)
    assert with_overlooked_teeth(whole := cuspid.Case.from_scans(truth), Eye()) is whole
