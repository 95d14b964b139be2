"""How good the tooth frames and the shape codes are.

python -m scripts.measure.frames                on generated dentitions that the encoders never saw, turned at random
python -m scripts.measure.frames A B [A B ...]  how far the frames of the teeth in each folder B are from those of A, where B is
                                 the same case moved whole, or in place and cut open
"""

import sys

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cuspid.geometry.sampling import surface_samples
from cuspid.geometry.surface import open_surface
from cuspid.intake import load_case
from cuspid.learning.model_files import ModelFile
from cuspid.learning.weights import load_weights
from cuspid.simulation.cases import simulate
from cuspid.simulation.damage import DAMAGES
from cuspid.teeth import prepare
from cuspid.teeth.encoders import inference
from cuspid.teeth.encoders.inputs import farthest_points
from cuspid.teeth.encoders.networks import ShapeDecoder, chamfer_loss
from cuspid.teeth.encoders.training import generated_clouds
from cuspid.teeth.frames import first_guesses
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

HELD_OUT = range(1000, 1006)
WAYS = ("encoder, each tooth alone", "encoder, from the arch", "the planner's frames")


def axes_found(meshes: dict[int, Mesh]) -> np.ndarray:
    """Rotations (WAYS, T, 3, 3)."""
    surfaces = {tooth: open_surface(mesh)[0] for tooth, mesh in meshes.items()}
    clouds = np.array([farthest_points(surface) for surface in surfaces.values()])
    guesses = first_guesses({tooth: surface_samples(surface) for tooth, surface in surfaces.items()})
    starts, teeth = (None, np.array([guesses[tooth] for tooth in meshes])), prepare(meshes)
    frames = [inference.encode_frames(list(meshes), clouds, start) for start in starts]
    return np.array([*frames, [teeth[tooth].frame for tooth in meshes]])[..., :3, :3]


def angles_deg(axes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.degrees(np.linalg.norm(rigid.turn_of(axes.swapaxes(-1, -2) @ others), axis=-1))


def print_row(name: str, angles: np.ndarray) -> None:
    cells = [f"{own.mean():.1f} / {np.median(own):.1f} / {np.percentile(own, 95):.1f}" for own in angles]
    print(f"| {name} | {' | '.join(cells)} |")


def on_generated() -> None:
    random = np.random.default_rng(0)
    cases = [simulate(dentition) for dentition in HELD_OUT]
    for name in ("whole", *DAMAGES):
        angles = []
        for case in cases:
            turn = rigid.compose(Rotation.from_quat(random.normal(size=4)).as_matrix(), random.normal(0, 50, 3))
            crowns = {tooth: Mesh(case.solids[tooth].vertices, case.solids[tooth].faces) for tooth in case.start}
            if name in DAMAGES:
                crowns = {tooth: DAMAGES[name][0](crown, random) for tooth, crown in crowns.items()}
            found = axes_found({tooth: crown.moved(turn @ case.start[tooth]) for tooth, crown in crowns.items()})
            angles.append(angles_deg(found, (turn @ np.array(list(case.start.values())))[:, :3, :3]))
        print_row(name, np.hstack(angles))

    clouds, decoder = generated_clouds(10, seed=HELD_OUT[0]), ShapeDecoder()
    load_weights(decoder, ModelFile.load(inference.FILE, inference.KIND).under("decoder/"))
    codes = inference.encode_shapes([11] * len(clouds.kinds), clouds.damaged, inference.shipped()[1])
    squared = chamfer_loss(decoder(torch.tensor(codes)), torch.tensor(clouds.whole)).item()
    print(f"\nShape codes of damaged crowns give the whole crowns' points within {np.sqrt(squared / 2):.2f} mm (rms).")


def on_pairs(folders: list[str]) -> None:
    for first, second in zip(folders[::2], folders[1::2], strict=True):
        one, other = load_case(first).teeth, load_case(second).teeth
        points = [np.vstack([mesh.vertices for mesh in teeth.values()]) for teeth in (one, other)]
        turn = rigid.fit(*points)[:3, :3] if points[0].shape == points[1].shape else np.eye(3)
        print_row(second, angles_deg(turn @ axes_found(one), axes_found(other)))


if __name__ == "__main__":
    print(f"| degrees: mean / median / 95% | {' | '.join(WAYS)} |\n|---|---|---|---|")
    if sys.argv[1:]:
        on_pairs(sys.argv[1:])
    else:
        on_generated()
