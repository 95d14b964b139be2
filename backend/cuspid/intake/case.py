"""A patient's teeth as they stand, and where they should go."""

from dataclasses import dataclass, field

import numpy as np

from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Case:
    """Numbered meshes in the input's coordinates, scaled to millimetres."""

    teeth: dict[int, Mesh]
    target: dict[int, np.ndarray] | None = None  # each tooth's rigid motion (4, 4); None asks for automatic setup
    gums: dict[Arch, Mesh] = field(default_factory=dict)
    mm_per_input_unit: float = 1.0
    notes: tuple[str, ...] = ()  # what was recognized or repaired on the way in; never a file's name
