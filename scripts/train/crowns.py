"""Train the shipped crown model on samples of the shape model."""

import argparse
from dataclasses import replace
from pathlib import Path

from cuspid.crowns.model.library import SHIPPED, TEETH, right_twin, save_library
from cuspid.crowns.training.code_bounds import generator_of
from cuspid.crowns.training.vae import trained_weights
from cuspid_shared import fdi
from scripts.train.crown_meshing import with_deeper_fissures, with_even_rim
from scripts.train.shape_model import ShapeModel, evened, template_for

SAMPLES = 8000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape_model", type=Path, help="shape_model.npz")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    parser.add_argument("--steps", type=int, default=1500, help="for each kind of tooth")
    parser.add_argument("--runs", type=Path, default=Path("runs/crowns"), help="for checkpoints and loss curves")
    options = parser.parse_args()
    source = ShapeModel(options.shape_model)
    assert tuple(source.teeth) == TEETH
    generators = {}
    for kind in sorted(set(map(right_twin, TEETH))):
        template = template_for(kind)
        spectra = evened(source.spectra(kind, template, SAMPLES, seed=0), template)
        weights = trained_weights(spectra, options.steps, run=options.runs / str(kind))
        mesh = with_even_rim(template.mesh)
        template = replace(template, mesh=mesh if fdi.is_front(kind) else with_deeper_fissures(mesh))
        generators[kind] = generator_of(template, weights, source.size_spread(kind))
        print(f"Trained tooth {kind}", flush=True)
    data = f"{SAMPLES} samples a kind of the statistical shape model by Yizhou Chen (MIT licence)"
    save_library(options.output, generators, source.data["scale_covariance"], data=data)


if __name__ == "__main__":
    main()
