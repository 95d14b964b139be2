import numpy as np
import pytest
import torch

from cuspid.learning.loop import Schedule, train
from cuspid_shared.errors import Cancelled, CuspidError


class Line(torch.nn.Module):
    def __init__(self, slope=3.0):
        super().__init__()
        self.slope, self.learned = slope, torch.nn.Parameter(torch.zeros(1))

    def forward(self, random, share):
        x = torch.from_numpy(random.normal(size=8)) + torch.randn(8)
        return {"loss": ((self.learned - self.slope) * x).square().mean(), "share": torch.tensor(share)}


def test_learns_and_writes_its_curves(tmp_path):
    line = Line()
    history = train(line, Schedule(150, learning_rate=0.2), tmp_path)
    assert line.learned.item() == pytest.approx(3, abs=0.02)
    assert len((tmp_path / "losses.csv").read_text().splitlines()) == len(history) + 1
    assert (tmp_path / "losses.png").read_bytes().startswith(b"\x89PNG")


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path):
    def stop(share, doing):
        if share > 0.5:
            raise Cancelled

    schedule, whole, resumed, shares = Schedule(10, learning_rate=0.1), Line(), Line(), []
    train(whole, schedule)
    with pytest.raises(Cancelled):
        train(Line(), schedule, tmp_path, progress=stop, checkpoint_seconds=0)
    train(resumed, schedule, tmp_path, progress=lambda share, doing: shares.append(share))
    assert min(shares) > 0.6
    assert resumed.learned.item() == whole.learned.item()


def test_a_checkpoint_of_other_data_is_not_taken_up(tmp_path):
    train(Line(), Schedule(5, learning_rate=0.1), tmp_path, data_key="rising")
    falling = Line(-3)
    train(falling, Schedule(5, learning_rate=0.1), tmp_path, data_key="falling")
    assert falling.learned.item() < 0


def test_the_time_bound_ends_it():
    assert train(Line(), Schedule(10**9, minutes=0.001))[-1]["step"] < 10**6


def test_divergence_is_reported():
    with pytest.raises(CuspidError, match="finite"):
        train(Line(np.nan), Schedule(5))


def test_another_training_in_the_same_folder_costs_the_first_nothing(tmp_path):
    def stop(share, doing):
        if share > 0.5:
            raise Cancelled

    schedule, shares = Schedule(10, learning_rate=0.1), []
    with pytest.raises(Cancelled):
        train(Line(), schedule, tmp_path, data_key="rising", progress=stop, checkpoint_seconds=0)
    train(Line(-3), schedule, tmp_path, data_key="falling")
    train(Line(), schedule, tmp_path, data_key="rising", progress=lambda share, doing: shares.append(share))
    assert min(shares) > 0.6
