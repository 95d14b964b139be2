from dataclasses import replace

import numpy as np
import pytest
import torch

from cuspid.evaluation.motion.baselines import Inpainting, StepByStep
from cuspid.evaluation.motion.comparison import noise_for
from cuspid.evaluation.motion.metrics import errors
from cuspid.evaluation.motion.postprocessing import separated
from cuspid.motion.model.batch import NOBODY, joined
from cuspid.motion.model.conditions import touching
from cuspid.motion.model.denoiser import Denoiser, Design
from cuspid.motion.model.graph import tooth_graph
from cuspid.motion.model.motion_model import motion_model
from cuspid.motion.model.noise import NoiseSchedule
from cuspid.motion.training.losses import LossWeights, frames_after, motion_losses
from cuspid_shared import rigid

SMALL = Design(width=16, layers=2)


def lively(design):
    """An untrained denoiser whose outputs are not zero."""
    torch.manual_seed(0)
    denoiser = Denoiser(design)
    for parameter in denoiser.heads.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    return denoiser


def test_the_graph_spans_gaps_and_leaves_out_missing_teeth():
    teeth = [11, 21, 23, 28, 41, 63]
    neighbours, facing = tooth_graph(teeth)
    named = {
        tooth: [None if it == NOBODY else teeth[it] for it in row] for tooth, row in zip(teeth, neighbours, strict=True)
    }
    assert named[11] == [21, None, 21, 41]
    assert named[21] == [11, 23, 11, None]
    assert named[28] == [63, None, None, None]
    assert facing[1].tolist() == [0, 0] and facing[2, 0] == 1


def test_ddim_keeps_to_one_noise_and_ends_on_the_prediction():
    clean, start, seen = torch.randn(5, 2, 6), torch.randn(5, 2, 6), {}

    def predict(noisy, level, earlier):
        seen[level] = noisy
        return clean

    torch.testing.assert_close(NoiseSchedule().ddim(predict, start, passes=4), clean)
    assert list(seen) == [100, 75, 50, 25]
    torch.testing.assert_close(seen[25], NoiseSchedule().noised(clean, torch.tensor([25, 25]), start))


@pytest.mark.parametrize("steps", [1, 5, 20])
def test_samples_of_any_length_start_and_end_exactly(lesson, steps):
    batch = lesson.batch.with_steps(steps)
    motion = lively(SMALL).sample(batch, noise_for(batch, 0))
    assert motion.shape == (steps + 1, len(batch.kinds), 6)
    torch.testing.assert_close(motion[batch.clock % 1 == 0], batch.straight[batch.clock % 1 == 0])


def test_cases_in_one_batch_do_not_affect_each_other(lesson):
    denoiser, batch = lively(SMALL), lesson.batch
    both = joined([batch.mirrored(), batch])
    start = noise_for(both, 0)
    alone = denoiser.sample(batch, start.chunk(2, 1)[1])
    torch.testing.assert_close(denoiser.sample(both, start).chunk(2, 1)[1], alone, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("component", "name"),
    [("frames", "places"), ("shape", "codes"), ("contacts", "depths_mm"), ("interaction", "neighbours")],
)
def test_a_component_that_is_off_ignores_its_input(lesson, component, name):
    batch, start = lesson.batch, noise_for(lesson.batch, 0)
    changed = replace(batch, **{name: torch.zeros_like(getattr(batch, name))})
    on, off = lively(SMALL), lively(replace(SMALL, **{"contacts": False, component: False}))
    assert not torch.equal(on.sample(batch, start), on.sample(changed, start))
    assert torch.equal(off.sample(batch, start), off.sample(changed, start))


def test_rescaling_for_other_plans_keeps_the_predictions(lesson):
    denoiser, start = lively(replace(SMALL, layers=1)), noise_for(lesson.batch, 0)
    before = denoiser.sample(lesson.batch, start, passes=1)
    denoiser.expect(torch.tensor([1.0, 1, 1, 2, 2, 2]))
    torch.testing.assert_close(denoiser.sample(lesson.batch, start, passes=1), before, atol=1e-4, rtol=0)


def test_linear_contacts_foretell_the_exact_ones(crowded, lesson):
    batch = lesson.batch
    departure = 0.03 * noise_for(batch, 0) * batch.unit * (batch.clock % 1 > 0)[..., None]
    signs = batch.signs.numpy()
    exact = touching(list(crowded.problem.teeth), (batch.guide + departure).double().numpy() * signs, signs).depths_mm[
        ..., 0
    ]
    near = batch.depths_mm[..., 0].numpy() > -0.1
    unforeseen, change = (
        np.abs(it.amax(-1).numpy() - exact)[near].mean() for it in (batch.depths_after(departure), batch.depths_mm)
    )
    assert unforeseen < 0.25 * change


def test_frames_in_the_losses_are_the_plans_own(crowded, lesson):
    axes, centres = frames_after(lesson.batch, lesson.batch.truth[-1:])
    ends = rigid.inverse(crowded.problem.start[0]) @ crowded.problem.end
    np.testing.assert_allclose(rigid.compose(axes[0].numpy(), centres[0].numpy()), ends, atol=1e-3)


def test_every_loss_is_least_at_the_truth(lesson):
    batch = lesson.batch
    right, wrong = (motion_losses(batch, motion, LossWeights(), cases=1) for motion in (batch.truth, batch.guide))
    assert set(right) == {"loss", "reconstruction", "frame", "chamfer", "collision", "increment"}
    assert all(right[name] < 0.1 * wrong[name] for name in right)
    bare = motion_losses(batch, batch.guide, LossWeights(frame=0, chamfer=0, collision=0, increment=0), cases=1)
    assert bare["loss"] == 10 * wrong["reconstruction"]


@pytest.mark.parametrize("signed", [True, False])
def test_only_the_signed_collision_loss_pushes_teeth_apart(lesson, signed):
    batch = lesson.batch
    motion = batch.guide.clone().requires_grad_()
    motion_losses(batch, motion, LossWeights(signed=signed), cases=1)["collision"].backward()
    after = batch.depths_after(-0.02 * motion.grad / motion.grad.abs().max())
    # The deepest overlap alone may shrink by chance under any push, so the sum tells the two apart.
    assert (after.clamp(min=0).sum() < 0.9 * batch.depths_mm.clamp(min=0).sum()) == signed
    assert after.max() < batch.depths_mm.max() - 0.01 or not signed


def test_errors_are_measured_on_each_steps_increment(lesson):
    batch = replace(lesson.batch, truth=torch.zeros_like(lesson.batch.truth))
    offset = torch.zeros_like(batch.truth)
    offset[1:, :, 0] = 0.4
    assert errors(batch, offset) == pytest.approx((0, 0.4 / 20, 60), abs=1e-4)
    offset = torch.arange(21.0)[:, None, None] * torch.tensor([0, 0, 0, 0, 0, 0.5]) + batch.truth
    assert errors(batch, offset)[:2] == pytest.approx((0.5, 0), abs=1e-4)


def test_the_shipped_model_beats_the_timed_line(lesson):
    batch = lesson.batch
    sample = motion_model().denoiser.sample(batch, noise_for(batch, 0))
    assert (np.divide(errors(batch, sample), errors(batch, batch.guide))[:2] < 0.7).all()


def test_post_processing_lessens_overlap(crowded, lesson):
    batch, signs = lesson.batch, lesson.batch.signs.numpy()
    moves = separated(crowded.problem, batch, batch.guide).double().numpy()
    assert touching(list(crowded.problem.teeth), moves * signs, signs).depths_mm.max() < 0.3 * batch.depths_mm.max()


@pytest.mark.parametrize("kind", [Inpainting, StepByStep])
def test_baselines_learn_and_sample(lesson, kind):
    torch.manual_seed(0)
    network, batch = kind(SMALL), lesson.batch.with_steps(5)
    optimizer, history = torch.optim.Adam(network.parameters(), 1e-2), []
    for _ in range(15):
        optimizer.zero_grad()
        (loss := network.loss(batch)).backward()
        optimizer.step()
        history.append(loss.item())
    assert history[-1] < 0.7 * history[0]
    motion = network.sample(batch, noise_for(batch, 0))
    assert motion.shape == batch.truth.shape and not motion[0].any()
