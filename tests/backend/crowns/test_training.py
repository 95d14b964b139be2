import igl
import numpy as np
import pytest
import trimesh

from cuspid.crowns import crown_model
from cuspid.crowns.model.library import library
from cuspid.crowns.training import dataset
from cuspid.crowns.training.dataset import Example, Folder
from cuspid.crowns.training.folder import Recipe, train_model
from cuspid.crowns.training.vae import cyclical_beta
from cuspid.evaluation.crowns.comparisons import comparison_table
from cuspid.evaluation.crowns.measures import coverage, measures
from cuspid.intake import write_stl
from cuspid.learning.device import Device
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh

WIDER = 1.2
RECIPE = Recipe(steps=20, prior=1)


@pytest.fixture(scope="module")
def lab(tmp_path_factory, sample):
    """A lab whose premolars are all wide, and whose folder holds some rubbish."""
    folder, random = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    for patient, tooth in enumerate((14, 24, 14, 24, 14)):
        (folder / f"patient {patient}").mkdir()
        crown = sample(tooth, patient)
        crown = Mesh(crown.vertices * (WIDER, 1, 1), crown.faces).moved(rigid.from_vector(random.normal(0, 5, 6)))
        write_stl(crown, folder / f"patient {patient}" / f"{tooth}.stl")
    write_stl(crown, folder / "patient 4" / "twice 14.stl")
    write_stl(sample(14), folder / "unnamed.stl")
    (folder / "empty 14.stl").touch()
    box = trimesh.creation.box((7, 9, 7)).subdivide().subdivide()
    write_stl(Mesh(box.vertices, box.faces), folder / "box 14.stl")
    return folder


@pytest.fixture(scope="module")
def trained(lab, tmp_path_factory):
    model, left_out = tmp_path_factory.mktemp("model") / "lab.safetensors", {}
    return model, left_out, *train_model(Folder(lab), model, RECIPE, Device(), left_out.__setitem__)


def test_unusable_meshes_are_named_and_left_out(trained):
    _, left_out, learned, tested = trained
    assert set(left_out) == {"patient 4/twice 14.stl", "unnamed.stl", "empty 14.stl", "box 14.stl"}
    assert (len(learned), len(tested)) == (4, 1)


def test_the_model_learns_the_labs_teeth_and_keeps_the_others(trained):
    model, _, learned, tested = trained
    own, shipped = (np.ptp(crown_model(24, path).sample(200, 0)[..., 0], axis=1).mean() for path in (model, None))
    assert own / shipped == pytest.approx(WIDER, abs=0.1)
    assert measures(tested, model)[0].mmd_mm2 < measures(tested)[0].mmd_mm2
    np.testing.assert_allclose(crown_model(36, model).sample(1, 0), crown_model(36).sample(1, 0), atol=1e-5)
    assert library(model).was_trained_on(learned[0].hash) and not library(model).was_trained_on(tested[0].hash)


def test_a_second_sitting_repeats_nothing(lab, trained):
    model, doings = trained[0], []
    before = {file: file.stat().st_mtime_ns for file in model.parent.glob("*.run/**/*.safetensors")}
    train_model(Folder(lab), model, RECIPE, Device(), lambda *_: None, lambda share, doing: doings.append(doing))
    assert len(before) == 6 and all(file.stat().st_mtime_ns == time for file, time in before.items())
    assert not any(doing.startswith("Training") for doing in doings)


def test_another_file_is_not_written_over(lab):
    with pytest.raises(BadInput, match="is not a crown model"):
        train_model(Folder(lab), lab / "unnamed.stl", RECIPE, Device(), print)


def test_a_failed_synchronization_is_not_trained_on(sample, monkeypatch):
    monkeypatch.setattr(dataset, "spectrum_of", lambda *_: np.random.default_rng(0).normal(0, 0.03, (256, 3)))
    with pytest.raises(BadInput, match="synchronization failed"):
        dataset.example_of("14.stl", sample(14), 14)


def test_a_tooth_of_the_wrong_side_is_noticed(sample):
    with pytest.raises(BadInput, match="other side"):
        dataset.example_of("16.stl", sample(26), 16)


def test_universal_numbers_are_not_taken_for_fdi(tmp_path):
    for number in (3, 14):
        (tmp_path / f"{number}.stl").touch()
    with pytest.raises(BadInput, match="notation="):
        Folder(tmp_path).numbered()
    assert sorted(Folder(tmp_path, notation="universal").numbered().values()) == [16, 26]


def test_training_in_two_processes(lab, torchrun_cuspid, tmp_path):
    done = torchrun_cuspid("crown", "train", lab / "patient 0", "-o", tmp_path / "model", "--steps", "3")
    assert done.stdout.count("Trained on 1 crown.") == 1, done.stderr
    assert crown_model(14, tmp_path / "model").generator.hash != crown_model(14).generator.hash


def test_synchronized_spectra_beat_the_comparisons(sample):
    template, examples = crown_model(46).generator.template, []
    for seed in range(10):
        mesh = sample(46, seed)
        surface = Mesh(*igl.qslim(mesh.vertices, mesh.faces.astype(np.int32), 700)[:2])
        examples.append(Example("", str(seed), 46, surface, template.spectrum(mesh.vertices), 1.0, 0.0))
    rows = [line.split("|")[1:3] for line in comparison_table(examples, steps=5).splitlines()[2:]]
    errors = {name.strip(): float(error) for name, error in rows}
    assert errors["ToothForge"] < min(errors["no synchronization"], errors["point auto-encoder"])
    assert "no β" in errors


def test_beta_cycles():
    assert [cyclical_beta(share, 0.05) for share in (0, 1 / 16, 0.2, 0.25)] == [0, 0.025, 0.05, 0]


def test_coverage_tells_a_collapsed_model():
    assert coverage(1 - np.eye(4)) == 1
    assert coverage(np.arange(4.0)[:, None] + np.zeros(8)) == 0.25
