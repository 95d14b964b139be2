import numpy as np
import pytest

from cuspid.intake import load_case, recognize
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.notation import label

from .patients import anonymous, apart_mm, corners, crown, named, poses
from .saving import save_all

SOME = [16, 14, 13, 11, 21, 23, 24, 26]
START, END = poses(0, SOME), poses(0, SOME, crookedness=0)
MOTIONS = {tooth: END[tooth] @ rigid.inverse(START[tooth]) for tooth in SOME}
INITIAL, TARGET = ({tooth: crown(tooth, 0).moved(pose[tooth]) for tooth in SOME} for pose in (START, END))


def assert_motions(case, within_mm, teeth=SOME):
    assert sorted(case.target) == sorted(teeth)
    assert max(apart_mm(case.target[tooth], MOTIONS[tooth], INITIAL[tooth]) for tooth in teeth) < within_mm


def test_the_same_triangles_in_another_format_and_winding(tmp_path):
    flipped = {tooth: Mesh(mesh.vertices, mesh.faces[:, ::-1]) for tooth, mesh in TARGET.items()}
    case = load_case(
        save_all(named(INITIAL), tmp_path / "a"), save_all(named(flipped, "{}.ply".format), tmp_path / "b")
    )
    assert_motions(case, 0.001)
    assert case.notes == ()


def test_a_target_in_another_notation_and_unit():
    metres = {f"end_{label(t, 'universal')}": Mesh(mesh.vertices / 1000, mesh.faces) for t, mesh in TARGET.items()}
    case = recognize(named(INITIAL), metres).case
    assert_motions(case, 0.001)
    assert case.notes == ("The target was read in metres.",)


def test_unnamed_teeth_are_paired_by_their_meshes_and_not_by_their_names():
    assert_motions(recognize(anonymous(INITIAL, seed=1)[0], anonymous(TARGET, seed=2)[0]).case, 0.001)


def test_a_tooth_that_the_target_lacks_gets_no_motion():
    kept = [tooth for tooth in SOME if tooth != 14]
    assert_motions(recognize(named(INITIAL), named({tooth: TARGET[tooth] for tooth in kept})).case, 0.001, kept)


def test_other_meshes_of_the_same_teeth_are_registered_with_a_residual():
    random = np.random.default_rng(0)
    shuffled = random.permutation(corners(TARGET[11])).reshape(-1, 3)
    others = {
        11: Mesh(shuffled, np.arange(len(shuffled)).reshape(-1, 3)),
        13: crown(13, 0, "open").moved(END[13]),
        14: crown(14, 0, "rooted").moved(END[14]),
        16: Mesh(TARGET[16].vertices + random.normal(0, 0.03, TARGET[16].vertices.shape), TARGET[16].faces),
    }
    case = recognize(named(INITIAL), named(TARGET | others)).case
    assert_motions(case, 0.03)
    assert apart_mm(case.target[11], MOTIONS[11], INITIAL[11]) < 0.001
    assert "teeth 11, 13, 14 and 16" in case.notes[0] and "mm at most, on 16" in case.notes[0]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({13: crown(13, 1).moved(END[13])}, r"tooth 13 \(13.stl\) is not the same tooth"),
        ({13: crown(13, 0).moved(END[13] @ np.diag([1.1, 1.1, 1.1, 1]))}, "tooth 13 .* not the same tooth"),
        ({11: TARGET[21], 21: TARGET[11]}, "tooth 11 .* is the mesh of tooth 21"),
        ({15: crown(15, 0).moved(poses(0, [15])[15])}, "15 .* not among the initial teeth"),
        ({13: Mesh(TARGET[13].vertices * np.nan, TARGET[13].faces)}, "target of tooth 13 .*NaN"),
    ],
)
def test_a_target_that_is_not_the_same_tooth_is_named(changed, message):
    with pytest.raises(BadInput, match=message):
        recognize(named(INITIAL), named(TARGET | changed))
