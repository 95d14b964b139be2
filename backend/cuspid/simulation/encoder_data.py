"""Generated crowns for the tooth encoders to learn from."""

import numpy as np

from cuspid.crowns import crown_model
from cuspid.teeth.encoders.inputs import farthest_points, kind_index
from cuspid.teeth.encoders.training import Clouds
from cuspid_shared.mesh import Mesh

from .damage import damaged

RIGHT_TEETH = (*range(11, 19), *range(41, 49))


def generated_clouds(count: int, seed: int) -> Clouds:
    """`count` crowns of each of RIGHT_TEETH."""
    random = np.random.default_rng(seed)
    rows = []
    for tooth in RIGHT_TEETH:
        model = crown_model(tooth, coarse=True)
        for _ in range(count):
            crown = Mesh(model.sample(1, seed=int(random.integers(2**31)))[0].astype(float), model.faces)
            clouds = farthest_points(damaged(crown, random)), farthest_points(crown)[:, :3]
            rows.append((kind_index(tooth), *(cloud.astype(np.float32) for cloud in clouds)))
    return Clouds(*map(np.array, zip(*rows, strict=True)))
