"""How good the tooth frames and the shape codes are: python -m scripts.measure.frames [--roots] [FOLDER...]

Without folders: on generated dentitions that no training saw, turned at random.
With pairs of folders: how far the second's frames are from the first's. It is the same case moved whole, or cut open.
With --roots: how far each folder's frames turn when its closed crowns are given made-up roots.
"""

import sys

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cuspid.geometry.sampling import pooled
from cuspid.geometry.surface import open_surface
from cuspid.intake import load_case
from cuspid.learning.blocks import chamfer_loss
from cuspid.learning.model_files import ModelFile
from cuspid.learning.weights import load_weights
from cuspid.simulation.cases import simulate
from cuspid.simulation.damage import DAMAGES, rooted, rooted_at_rim
from cuspid.simulation.encoder_data import generated_clouds
from cuspid.teeth import prepare
from cuspid.teeth.encoders import inference
from cuspid.teeth.encoders.inputs import farthest_points
from cuspid.teeth.encoders.networks import ShapeDecoder
from cuspid.teeth.frames import Encoder, first_guesses
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared import rigid
from cuspid_shared.mesh import Mesh

HELD_OUT = range(1000, 1006)
FRAME_ENCODER, SHAPE_ENCODER = inference.shipped_encoders(torch.device("cpu"))
WAYS = ("encoder, each tooth alone", "encoder, from the arch", "the planner's frames")


def axes_found(meshes: dict[int, Mesh]) -> np.ndarray:
    """Rotations (WAYS, T, 3, 3)."""
    surfaces = {tooth: open_surface(mesh)[0] for tooth, mesh in meshes.items()}
    clouds = np.array([farthest_points(surface) for surface in surfaces.values()])
    pools = {tooth: pooled(it) for tooth, it in surfaces.items()}
    guesses = first_guesses(pools, Encoder(pools, DEFAULT_WORKSPACE))
    starts, teeth = (None, np.array([guesses[tooth] for tooth in meshes])), prepare(meshes)
    frames = [inference.encode_frames(list(meshes), clouds, FRAME_ENCODER, start) for start in starts]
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
    codes = inference.encode_shapes([11] * len(clouds.kinds), clouds.damaged, SHAPE_ENCODER)
    squared = chamfer_loss(decoder(torch.tensor(codes)), torch.tensor(clouds.whole)).item()
    print(f"\nShape codes of damaged crowns give the whole crowns' points within {np.sqrt(squared / 2):.2f} mm (rms).")


def on_pairs(folders: list[str]) -> None:
    for first, second in zip(folders[::2], folders[1::2], strict=True):
        one, other = load_case(first).teeth, load_case(second).teeth
        points = [np.vstack([mesh.vertices for mesh in teeth.values()]) for teeth in (one, other)]
        turn = rigid.fit(*points)[:3, :3] if points[0].shape == points[1].shape else np.eye(3)
        print_row(second, angles_deg(turn @ axes_found(one), axes_found(other)))


def with_roots(folders: list[str]) -> None:
    random = np.random.default_rng(0)
    print("| degrees: mean / worst | drawn out of the base | joined to the rim |\n|---|---|---|")
    for folder in folders:
        teeth, cells = prepare(load_case(folder).teeth), []
        axes = np.array([tooth.frame[:3, :3] for tooth in teeth.values()])
        for add_root in (rooted, rooted_at_rim):
            grown = prepare({number: add_root(it.crown, random).moved(it.frame) for number, it in teeth.items()})
            angles = angles_deg(axes, np.array([tooth.frame[:3, :3] for tooth in grown.values()]))
            cells.append(f"{angles.mean():.2f} / {angles.max():.2f}")
        print(f"| {folder} | {' | '.join(cells)} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--roots"]:
        with_roots(sys.argv[2:])
        sys.exit()
    print(f"| degrees: mean / median / 95% | {' | '.join(WAYS)} |\n|---|---|---|---|")
    if sys.argv[1:]:
        on_pairs(sys.argv[1:])
    else:
        on_generated()
