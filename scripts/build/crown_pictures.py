"""Draw the pictures in the manual's pages on crowns."""

from pathlib import Path

import numpy as np

from cuspid.crowns import crown_model
from cuspid.crowns.reconstruct import low_passed
from cuspid.crowns.shaping import blend, mesh_of, shape_of
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh
from scripts.build.crown_drawing import drawn, grid, view

IMAGES = Path(__file__).parents[2] / "docs" / "images"
PIXELS = 170


def best_view(tooth: int) -> np.ndarray:
    return view(70 if fdi.is_front(tooth) else 15)


def sample(tooth: int, seed: int, coarse: bool = False) -> Mesh:
    crowns = crown_model(tooth, coarse=coarse)
    return Mesh(crowns.sample(1, 100 * seed + tooth)[0].astype(float), crowns.faces)


def main() -> None:
    sheet = []
    for quadrant in (1, 3):
        teeth = range(10 * quadrant + 1, 10 * quadrant + 9)
        sheet += [
            [drawn(sample(tooth, seed), best_view(tooth), PIXELS, str(tooth)) for tooth in teeth] for seed in (0, 1)
        ]
        sheet.append([drawn(sample(tooth, 2), view(70, 160), PIXELS) for tooth in teeth])
    grid(sheet).save(IMAGES / "crowns.jpg", quality=88)

    blends, random = [], np.random.default_rng(3)
    for tooth in (21, 24, 26):
        code = random.standard_normal(16)
        a, b = shape_of(tooth, code), shape_of(tooth, -code)
        shares = np.linspace(0, 1, 8)
        blends.append(
            [drawn(mesh_of(blend(a, b, share)), best_view(tooth), PIXELS, f"{share:.2f}") for share in shares]
        )
    grid(blends).save(IMAGES / "crown-interpolation.jpg", quality=88)

    molar = sample(16, 0, coarse=True)
    versions = low_passed(molar, (8, 16, 32, 64, 128, 256, 512))
    row = [drawn(version.mesh, view(35), PIXELS, f"k = {version.bands}") for version in versions]
    grid([[*row, drawn(molar, view(35), PIXELS, "unfiltered")]]).save(IMAGES / "crown-filtering.jpg", quality=88)


if __name__ == "__main__":
    main()
