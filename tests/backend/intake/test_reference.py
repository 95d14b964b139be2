"""Real crowns, on which nothing was fitted."""

import numpy as np
import pytest

from cuspid.intake import load_case, read_mesh, recognize
from cuspid_shared import rigid
from tests.mean_mouth import ALL

from .patients import UPPER, anonymous


@pytest.mark.parametrize(
    ("path", "teeth", "gums"),
    [
        ("dentitions/a", ALL, []),
        ("dentitions/b", ALL, []),
        ("atlas", ALL, ["lower", "upper"]),
        ("scan/upper.vtp", UPPER, ["upper"]),
    ],
)
def test_real_files_load_as_they_are_and_are_numbered_alike_without_names(reference, path, teeth, gums):
    case = load_case(reference / "data" / path)
    assert (sorted(case.teeth), sorted(case.gums), case.mm_per_input_unit) == (teeth, gums, 1)
    assert not any("specks" in note for note in case.notes)
    meshes, numbers = anonymous(case.teeth)
    assert recognize(meshes).numbers == numbers


@pytest.mark.parametrize("options", [("a-missing", "--open"), ("b-extraction", "--seed", "1")])
def test_real_cases_reach_their_target_and_are_numbered_without_names(real_case, options):
    folder = real_case(*options)
    case = load_case(folder / "initial", folder / "target")
    for tooth, motion in case.target.items():
        end = read_mesh(folder / "target" / f"{tooth}.stl").vertices
        assert np.linalg.norm(rigid.move(motion, case.teeth[tooth].vertices) - end, axis=1).max() < 0.001
    meshes, numbers = anonymous(case.teeth)
    assert recognize(meshes).numbers == numbers
