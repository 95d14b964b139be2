import subprocess
import sys

import numpy as np
import pytest
import torch
import trimesh

from cuspid.anatomy.mean_crowns import mean_crown
from cuspid.crowns import crown_model, dentition
from cuspid.crowns.model import network
from cuspid.crowns.model.library import library
from cuspid.crowns.sampler import CrownSampler
from cuspid.evaluation.crowns.self_intersection import intersects_itself
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput


@pytest.mark.parametrize("tooth", [*library().kinds, 28, 36, 75])
def test_crowns_are_closed_outward_sound_and_life_size(tooth):
    crowns = crown_model(tooth)
    drawn = crowns.sample(100, seed=1)
    solid = trimesh.Trimesh(drawn[0], crowns.faces, process=False)
    assert drawn.shape == (100, 10242, 3)
    assert solid.is_volume and solid.euler_number == 2
    assert not any(intersects_itself(crown, crowns.faces) for crown in drawn[:3])
    assert np.ptp(drawn.mean(0), axis=0) == pytest.approx(np.ptp(mean_crown(tooth).points, axis=0), abs=0.6)
    assert 0.3 < np.sqrt(drawn.var(0).sum(1).mean()) < 0.8


def test_a_crown_pushed_through_itself_is_noticed():
    crowns = crown_model(16, coarse=True)
    vertices = crowns.sample(1, seed=0)[0]
    vertices[vertices[:, 2].argmax(), 2] -= 20
    assert intersects_itself(vertices, crowns.faces)


def test_left_mirrors_right_and_coarse_is_part_of_fine():
    right, left = crown_model(14).sample(2, seed=3), crown_model(24).sample(5, seed=3)
    np.testing.assert_allclose(left[:2], right * (-1, 1, 1), atol=1e-4)
    np.testing.assert_allclose(crown_model(14, coarse=True).sample(2, seed=3), right[:, :2562], atol=1e-4)


def test_no_crowns_and_bad_requests():
    assert crown_model(11).sample(0).shape == (0, 10242, 3)
    with pytest.raises(BadInput, match="negative"):
        crown_model(11).sample(-1)
    with pytest.raises(BadInput, match="19"):
        crown_model(19)


def test_sizes_go_together_and_twins_resemble_each_other():
    mouths = [dentition(seed, coarse=True) for seed in range(40)]
    widths = {tooth: [np.ptp(mouth[tooth].vertices[:, 0]) for mouth in mouths] for tooth in (16, 26, 46)}
    assert sorted(mouths[0]) == [tooth for tooth in fdi.PERMANENT if fdi.position(tooth) < 8]
    assert 1 > np.corrcoef(widths[16], widths[26])[0, 1] > 0.7
    assert np.corrcoef(widths[16], widths[46])[0, 1] > 0.3


def test_the_folded_decoder_is_the_convolutional_one():
    crowns, codes = crown_model(16, coarse=True), np.random.default_rng(0).normal(0, 2, (5, 16))
    weights = crowns.generator.weights
    spectra = network.spectra_of(weights, network.latents_of(weights, codes))
    np.testing.assert_allclose(crowns.decode(codes), crowns.generator.template.vertices(spectra), atol=2e-5)


def test_torch_makes_the_same_crowns_differentiably():
    draws, sampler = torch.randn(6, 17, generator=torch.Generator().manual_seed(0)) * 2, CrownSampler(37, device="cpu")
    np.testing.assert_allclose(sampler.from_draws(draws), crown_model(37).from_draws(draws.numpy()), atol=1e-4)
    codes = torch.zeros(1, 16, requires_grad=True)
    sampler.decode(codes).square().sum().backward()
    assert codes.grad.abs().max() > 0
    assert sampler.sample(3).shape == (3, 10242, 3)


def test_sampling_needs_no_torch():
    script = "import cuspid, sys; cuspid.crown_model(36).sample(1); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
