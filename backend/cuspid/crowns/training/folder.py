"""A crown model from a lab's own crowns."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cuspid.learning import processes
from cuspid.learning.device import Device
from cuspid.learning.model_files import run_folder
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.files import require_replaceable
from cuspid_shared.progress import LeftOut, Progress, part_of, silent

from ..model import network
from ..model.library import FILE_KIND, HASH_LENGTH, Generator, Library, ModelPath, library, save_library
from ..model.network import LATENTS
from .code_bounds import generator_of
from .dataset import Example, Folder, by_kind, examples_in, split
from .vae import trained_weights

ROWS = 1000  # of a kind's training set, which mixes the lab's crowns, repeated, with samples of the starting model
SYNCHRONIZING_SHARE = 0.7  # of the time, at most
FEWEST_ALONE = 5  # crowns of a kind, to train on them alone


@dataclass(frozen=True)
class Recipe:
    minutes: float = 10
    steps: int = 800  # for each kind of tooth
    prior: float = 8  # the starting model counts as this many crowns of each kind; with 0 only the lab's count
    held_out: float = 0.2
    seed: int = 0
    start: ModelPath = None

    def __post_init__(self) -> None:
        if not (self.minutes > 0 and self.steps > 0 and 0 <= self.prior < np.inf and 0 <= self.held_out <= 0.5):
            raise BadInput("Give minutes and steps above 0, a prior of 0 or more, and a held-out share up to 0.5.")


def train_model(
    folder: Folder, out: Path, recipe: Recipe, device: Device, left_out: LeftOut, progress: Progress = silent
) -> tuple[list[Example], list[Example]]:
    """Write the model to `out`, and return the crowns that it learned from and those that were held out.

    Kinds of tooth that the folder lacks are copied from the starting model. A second call resumes from `out`.run/.
    """
    require_replaceable(out, FILE_KIND)
    processes.join(device.current)
    started, run, start = time.monotonic(), run_folder(out), library(recipe.start)

    def minutes_left() -> float:
        return processes.leaders_number(recipe.minutes - (time.monotonic() - started) / 60)

    examples = []
    for example in examples_in(folder, left_out, recipe.start, run / "synchronized", part_of(progress, 0, 0.5)):
        examples.append(example)
        if minutes_left() < (1 - SYNCHRONIZING_SHARE) * recipe.minutes:
            left_out(
                f"any crowns after {example.name}", BadInput("time ran out. The same command again goes on from there.")
            )
            break
    learned, tested = split(examples, recipe.held_out)
    kinds = by_kind(learned)
    if recipe.prior == 0:
        for kind in [kind for kind, own in kinds.items() if len(own) < FEWEST_ALONE]:
            names = ", ".join(example.name for example in kinds.pop(kind))
            twins = fdi.listed([kind, fdi.mirrored(kind)])
            left_out(names, BadInput(f"without a prior, {twins} need {FEWEST_ALONE} crowns."))
    if not kinds:
        raise BadInput(f"{folder.path} holds no crown to train on. Mend those that were left out, or add others.")

    generators = {kind: start.generator(kind) for kind in start.kinds}
    for index, (kind, own) in enumerate(kinds.items()):
        before = _starting_point(start, kind)
        weights = trained_weights(
            _training_set(own, before, recipe),
            recipe.steps,
            max(0.8 * minutes_left() / (len(kinds) - index), 1e-3),
            device=device,
            seed=recipe.seed,
            run=run / str(kind),
            progress=part_of(progress, (1 + index / len(kinds)) / 2, (1 + (index + 1) / len(kinds)) / 2),
        )
        generators[kind] = generator_of(before.template, weights, *_sizes(own, before, recipe.prior))
    learned = [example for own in kinds.values() for example in own]
    if processes.is_leader():
        known = {*start.settings.get("trained_on", ()), *(example.hash[:HASH_LENGTH] for example in learned)}
        data = f"{len(learned)} crowns of the user's, after {start.settings['data']}"
        save_library(out, generators, start.size_covariance, data=data, trained_on=sorted(known))
    return learned, tested


def _starting_point(start: Library, kind: int) -> Generator:
    like, size = start.stand_in(kind)
    return replace(start.generator(like), size=size * start.generator(like).size)


def _training_set(examples: list[Example], start: Generator, recipe: Recipe) -> np.ndarray:
    """A few crowns fix a mean sooner than 16 directions, so the starting model lends mostly its variety."""
    own = np.array([example.spectrum for example in examples])
    repeats = max(1, round(ROWS / (len(own) + recipe.prior)))
    codes = np.random.default_rng(recipe.seed).standard_normal((round(repeats * recipe.prior), LATENTS))
    lent = network.spectra_of(start.weights, network.latents_of(start.weights, codes))
    shift = (own.mean(0) - start.weights["centre"]) * len(own) / (len(own) + recipe.prior)
    return np.concatenate([np.tile(own, (repeats, 1, 1)), lent + shift])


def _sizes(examples: list[Example], start: Generator, prior: float) -> tuple[float, float]:
    """The spread of the lab's sizes and the usual one, pooled with the starting model's."""
    log_sizes, count = np.log([example.size for example in examples]), len(examples) + prior
    usual = (log_sizes.sum() + prior * np.log(start.size)) / count
    variance = (np.sum((log_sizes - usual) ** 2) + prior * start.size_spread**2) / count
    return float(np.sqrt(variance)), float(np.exp(usual))
