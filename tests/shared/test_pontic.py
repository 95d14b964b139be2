import json

import numpy as np
import pytest

from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan.pontic import Pontic

CORNERS = np.array([[0, 0, 0], [1.1, 0, 0], [0, 1.2, 0], [0, 0, 1.3]])
PONTIC = Pontic(
    tooth=36,
    mesh=Mesh(CORNERS, np.array([[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]])),
    poses=rigid.from_vector(np.array([[1.0, 2, 3, 0, 0, np.pi / 2], [0, 0, 0, 0, 0, 0]])),
    scales=np.array([[0.5, 1, 1], [1, 1, 1]]),
    visible=np.array([False, True]),
    shape={"code": [0.25]},
)


def test_the_record_survives_json():
    read = Pontic.from_record(json.loads(json.dumps(PONTIC.to_record())))
    assert read.mesh.hash == PONTIC.mesh.hash
    assert read.to_record() == PONTIC.to_record()


def test_narrowing_comes_before_the_pose():
    assert PONTIC.mesh.moved(PONTIC.matrices[0]).vertices[1] == pytest.approx([1, 2.55, 3])


@pytest.mark.parametrize(
    "damage", [{"format": 2}, {"visible": [True]}, {"scales": [[0, 1, 1]] * 2}, {"mesh": {"vertices": "eJw="}}]
)
def test_damage_is_refused(damage):
    with pytest.raises(BadInput, match="pontic"):
        Pontic.from_record(PONTIC.to_record() | damage)
