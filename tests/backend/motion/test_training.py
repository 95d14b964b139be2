import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import cuspid
from cuspid.evaluation.motion.comparison import evaluate
from cuspid.evaluation.motion.scores import INTERPOLATION, REFINED
from cuspid.intake import write_stl
from cuspid.learning.loop import Schedule
from cuspid.motion.model import stage_count
from cuspid.motion.model.denoiser import Denoiser, Design
from cuspid.motion.model.motion_model import MotionModel, motion_model
from cuspid.motion.model.noise import NoiseSchedule
from cuspid.motion.training.datasets import StagedCase, read_case, read_cases
from cuspid.motion.training.lessons import Lesson, train_model
from cuspid.motion.training.losses import LossWeights
from cuspid.simulation.cases import simulate, staged
from cuspid.simulation.sets import write_case
from cuspid.staging.problem import StagingProblem
from cuspid.staging.timing import timing
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput

FRONT = (11, 12, 13, 21, 22, 23)
CPU = torch.device("cpu")


def front_teeth(seed):
    problem = simulate(7, seed, malocclusions=[]).problem()
    kept = [problem.numbers.index(tooth) for tooth in FRONT]
    return StagingProblem(tuple(problem.teeth[index] for index in kept), problem.end[kept], problem.settings)


def right_then_left(problem):
    half = max(timing(problem).stages.values())
    waits = np.array([[0], [0], [0], [half], [half], [half]])
    return StagedCase(
        problem, problem.straight({"upper": 2 * half}, np.clip((np.arange(2 * half + 1) - waits) / half, 0, 1))
    )


def write_stages(problem, frames, folder, name="stage {}"):
    for stage in range(frames.shape[1]):
        (folder / name.format(stage)).mkdir(parents=True)
        for tooth, frame in zip(problem.teeth, frames[:, stage], strict=True):
            write_stl(
                tooth.mesh.moved(frame @ rigid.inverse(tooth.frame)), folder / name.format(stage) / f"{tooth.fdi}.stl"
            )


@pytest.fixture(scope="module")
def case():
    return right_then_left(front_teeth(0))


@pytest.fixture(scope="module")
def clinic(tmp_path_factory, case):
    """Two usable cases, one of each layout, among four that are not."""
    folder, problem, frames = tmp_path_factory.mktemp("clinic"), case.problem, case.motion.frames
    write_case(problem, staged(problem), folder / "planned")
    write_stages(problem, frames, folder / "exported")
    write_stages(problem, frames[:, [0, -1, 1]], folder / "shuffled")
    write_stages(problem, frames[:, [0, 0, 0]], folder / "still")
    (folder / "empty").mkdir()
    shutil.copytree(folder / "planned", folder / "invalid")
    plan = folder / "invalid" / "plan.json"
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"valid": False}))
    return folder


def test_stage_folders_give_back_the_motion(clinic, case):
    read = read_case(clinic / "exported")
    assert read.motion.stages == case.motion.stages and read.motion.stages["upper"] > 10  # so "stage 10" follows 9
    poses = [it.motion.frames @ rigid.inverse(it.problem.start)[:, None] for it in (read, case)]
    np.testing.assert_allclose(*poses, atol=1e-3)


def test_a_tooth_that_leaves_the_stage_folders_is_extracted(clinic, tmp_path):
    shutil.copytree(clinic / "exported", tmp_path / "case")
    (tmp_path / "case" / "stage 3" / "23.stl").unlink()
    with pytest.raises(BadInput, match="Tooth 23 is missing from stage 3"):
        read_case(tmp_path / "case")
    for stage in range(4, 99):
        (tmp_path / "case" / f"stage {stage}" / "23.stl").unlink(missing_ok=True)
    assert read_case(tmp_path / "case").problem.settings.extract == {23: 3}


def test_unusable_cases_are_named_and_left_out(clinic):
    causes = {}
    assert len(list(read_cases(clinic, causes.__setitem__))) == 2
    expected = {"empty": "no plan.json", "invalid": "marked invalid", "shuffled": "order", "still": "no staging"}
    assert set(causes) == set(expected) and all(words in str(causes[name]) for name, words in expected.items())
    with pytest.raises(BadInput, match="holds no cases"):
        list(read_cases(clinic / "empty", print))


def test_a_new_timing_and_its_stage_count_are_learned():
    model = MotionModel.untrained(Design(width=32, layers=1), CPU)
    lessons = [Lesson.of(right_then_left(front_teeth(seed)), model.shapes, model.steps) for seed in range(1, 9)]
    train_model(model, lessons, Schedule(150, learning_rate=1e-2), LossWeights(chamfer=0))
    scores = evaluate(model, [unseen := right_then_left(front_teeth(0))])
    assert scores.stages[0][0] == pytest.approx(unseen.motion.stages["upper"], abs=1)
    assert (scores.ratios(REFINED, INTERPOLATION) < 0.5).all()


def test_a_few_long_plans_do_not_lengthen_the_others():
    rows = np.random.default_rng(0).uniform(5, 30, (60, stage_count.FEATURES))
    stages = rows[:, 0] * np.where(np.arange(60) < 6, 1.5, 1)
    np.testing.assert_allclose(
        stage_count.fitted_rule(stage_count.PATTERNS_OWN, rows, stages), stage_count.PATTERNS_OWN, atol=1e-6
    )


def test_the_commands_train_a_model_that_plans(clinic, run_cuspid, tmp_path):
    out = tmp_path / "clinic.safetensors"
    trained = run_cuspid("motion", "train", clinic, "-o", out, "--steps", 4)
    assert trained.returncode == 0 and "Trained on 2 cases for 4 steps" in trained.stdout, trained.stderr
    assert "Left out shuffled" in trained.stderr and (tmp_path / "clinic.safetensors.run" / "losses.png").exists()
    judged = run_cuspid("motion", "evaluate", clinic, "--model", out)
    assert judged.returncode == 0 and "| raw sample |" in judged.stdout, judged.stderr
    case = cuspid.load_case(clinic / "planned" / "initial", clinic / "planned" / "target")
    assert cuspid.plan(case, method="diffusion", model=str(out)).valid
    with pytest.raises(BadInput, match="trained on plans of the pattern simultaneous"):
        cuspid.plan(case, method="diffusion", model=str(out), pattern="sequential")


def test_training_in_two_processes(clinic, torchrun_cuspid, tmp_path):
    done = torchrun_cuspid("motion", "train", clinic, "-o", tmp_path / "model", "--steps", "3")
    assert done.stdout.count("Trained on") == 1, done.stderr
    assert len(MotionModel.load(tmp_path / "model", CPU).trainings) == len(motion_model().trainings) + 1


def test_training_never_writes_over_another_kind_of_file(clinic, run_cuspid):
    refused = run_cuspid("motion", "train", clinic, "-o", clinic / "planned" / "plan.json")
    assert refused.returncode == 2 and "is not a motion model" in refused.stderr


def test_a_model_file_keeps_everything(tmp_path, case):
    model = replace(MotionModel.untrained(Design(width=16, layers=1, shape=False), CPU), patterns=("simultaneous",))
    model.stage_rules = {pattern: 2 * rule for pattern, rule in model.stage_rules.items()}
    model.save(tmp_path / "model")
    loaded = motion_model(tmp_path / "model")
    assert (loaded.denoiser.design, loaded.patterns) == (model.denoiser.design, model.patterns)
    assert loaded.stages(timing(case.problem)) == case.motion.stages
    (tmp_path / "model").write_bytes(b"something else")
    with pytest.raises(BadInput, match="motion model"):
        motion_model(tmp_path / "model")


def test_a_model_file_carries_its_own_patterns_and_noise(lesson, tmp_path):
    known = ["sequential", "spiral"]
    rules = {pattern: np.full((2, stage_count.FEATURES), index) for index, pattern in enumerate(known)}
    denoiser = Denoiser(Design(16, 1), known, NoiseSchedule(50, 0.01, 3))
    MotionModel(denoiser, motion_model().shapes, rules, ("spiral",), unknown={"teacher": 2}).save(tmp_path / "model")
    model = MotionModel.load(tmp_path / "model", CPU)
    assert (model.denoiser.identity.patterns, model.denoiser.noise) == (known, NoiseSchedule(50, 0.01, 3))
    assert model.unknown == {"teacher": 2} and (model.stage_rules["spiral"] == 1).all()

    train_model(model, [lesson], Schedule(2), LossWeights())  # on a pattern that the file had no input for
    model.save(tmp_path / "model")
    assert MotionModel.load(tmp_path / "model", CPU).denoiser.identity.patterns == [*known, "simultaneous"]
