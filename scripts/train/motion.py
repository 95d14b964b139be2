"""Reproduces weights/motion.safetensors: freezes the test set, simulates the training set, and trains the denoiser.

Run it again after a kill, and it resumes. Everything on the way is kept in runs/motion/.
"""

from pathlib import Path

import torch

from cuspid.cli.console import progress_bar
from cuspid.learning.device import Device
from cuspid.learning.loop import Schedule
from cuspid.learning.model_files import ModelFile
from cuspid.motion.model.batch import Batch
from cuspid.motion.model.denoiser import Design
from cuspid.motion.model.motion_model import SHIPPED, STEPS, MotionModel
from cuspid.motion.training.lessons import Lesson, train_model
from cuspid.motion.training.losses import LossWeights
from cuspid.simulation.sets import freeze, staged_cases
from cuspid.teeth.encoders.inference import shipped_encoders
from cuspid_shared.settings import PATTERNS

RUNS = Path(__file__).parents[2] / "runs" / "motion"
# Dentitions, by their seeds. No crown of one set is in another.
TEST, TRAINING = range(1000, 1020), range(3000, 3060)
TEST_PATTERNS, TRAINING_PATTERNS = PATTERNS * 2, (PATTERNS[0], *PATTERNS) * 5
SCHEDULE = Schedule(steps=5500, learning_rate=1e-3, weight_decay=0.02)


def frozen_test_files() -> list[Path]:
    files = [RUNS / "test" / f"{dentition}.safetensors" for dentition in TEST]
    for dentition, file in zip(TEST, files, strict=True):
        if not file.exists():
            freeze(list(staged_cases(dentition, TEST_PATTERNS)), file)
    return files


def lessons_of(dentitions: range) -> list[Lesson]:
    lessons, (_, shapes) = [], shipped_encoders(Device().current)
    for dentition in dentitions:
        if not (path := RUNS / "lessons" / f"{dentition}.safetensors").exists():
            new = [Lesson.of(case, shapes, STEPS) for case in staged_cases(dentition, TRAINING_PATTERNS)]
            arrays = {
                f"{n}/{name}": it.numpy() for n, one in enumerate(new) for name, it in one.batch.tensors().items()
            }
            ModelFile("set of lessons", arrays, {"counts": [one.counts.tolist() for one in new]}).save(path)
        file = ModelFile.load(path, "set of lessons")
        for n, counts in enumerate(torch.tensor(file.settings["counts"]).double().numpy()):
            lessons.append(
                Lesson(Batch(**{name: torch.tensor(it) for name, it in file.under(f"{n}/").items()}), counts)
            )
    return lessons


def main() -> None:
    frozen_test_files()
    lessons = lessons_of(TRAINING)
    torch.manual_seed(0)
    model = MotionModel.untrained(Design(), Device().current)
    with progress_bar() as progress:
        train_model(model, lessons, SCHEDULE, LossWeights(), RUNS / "denoiser", mirror=True, progress=progress)
    model.save(SHIPPED)


if __name__ == "__main__":
    main()
