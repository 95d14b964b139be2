"""Reproduces weights/tooth_encoders.safetensors. Run it again after a kill, and it resumes."""

from pathlib import Path

from cuspid.cli.console import progress_bar
from cuspid.learning.device import Device
from cuspid.learning.loop import Schedule, train
from cuspid.learning.model_files import ModelFile
from cuspid.learning.weights import weights_of
from cuspid.simulation.encoder_data import generated_clouds
from cuspid.teeth.encoders.inference import FILE, KIND
from cuspid.teeth.encoders.training import FrameObjective, ShapeObjective

RUNS = Path(__file__).parents[2] / "runs" / "encoders"
CROWNS_A_KIND, SEED = 400, 1
SHAPE_STEPS, FRAME_STEPS = 1500, 12000


def main() -> None:
    clouds, device = generated_clouds(CROWNS_A_KIND, SEED), Device().current
    shapes, frames = ShapeObjective(clouds).to(device), FrameObjective(clouds).to(device)
    with progress_bar() as progress:
        train(shapes, Schedule(SHAPE_STEPS, learning_rate=3e-3), RUNS / "shapes", progress=progress)
        train(
            frames, Schedule(FRAME_STEPS, learning_rate=2.5e-3, weight_decay=0.02), RUNS / "frames", progress=progress
        )
    networks = {"frames/": frames.network, "shapes/": shapes.encoder, "decoder/": shapes.decoder}
    arrays = {name: array for part, it in networks.items() for name, array in weights_of(it, part, half=True).items()}
    ModelFile(KIND, arrays, {"crowns": len(clouds.kinds), "steps": [SHAPE_STEPS, FRAME_STEPS]}).save(FILE)


if __name__ == "__main__":
    main()
