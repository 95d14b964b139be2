"""Reproduces weights/segmenter.safetensors. Run it again after a kill, and it resumes."""

from pathlib import Path

import torch

from cuspid.cli.console import progress_bar
from cuspid.learning.device import Device
from cuspid.learning.loop import Schedule, train
from cuspid.segmentation.network import FILE, Segmenter
from cuspid.segmentation.training import STEPS_A_JAW, SegmenterObjective
from cuspid.simulation.scans.quick import quick_jaw

RUN = Path(__file__).parents[2] / "runs" / "segmenter"
STEPS = 42_000
JAWS = STEPS // STEPS_A_JAW


def main() -> None:
    torch.manual_seed(0)
    network = Segmenter(trainings=[{"data": "simulated", "jaws": JAWS, "steps": STEPS}]).to(Device().current)
    with progress_bar() as progress:
        schedule = Schedule(STEPS, learning_rate=4e-3, weight_decay=0.03)
        train(SegmenterObjective(network, quick_jaw, JAWS), schedule, RUN, progress=progress)
    network.save(FILE)


if __name__ == "__main__":
    main()
