import numpy as np
import pytest
import trimesh

from cuspid.anatomy.jaw import jaw_frame
from cuspid.intake import load_case
from cuspid.simulation.cases import simulate
from cuspid.simulation.damage import rooted, rooted_at_rim
from cuspid.teeth import prepare
from cuspid.workspace import Workspace
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from tests.mean_mouth import ALL, UPPER_FRONT, crown, degrees_between, mouth, place, random_motion


@pytest.mark.parametrize("scanned", [False, True])
@pytest.mark.parametrize("teeth", [ALL, [14, 15, 16], [31, 41], [36], [21], [55, 16, 18, 53, 63, 26]])
def test_frames_are_found_however_the_case_lies(teeth, scanned):
    lying = random_motion(len(teeth))
    for number, tooth in prepare(mouth(teeth, scanned=scanned, lying=lying).teeth).items():
        assert degrees_between(tooth.frame, lying @ place(number)) < 3, number
        assert np.linalg.norm((tooth.frame - lying @ place(number))[:3, 3]) < 0.3


def test_a_badly_rotated_tooth_takes_its_frame_along():
    case = mouth(displaced={24: {"rotation_deg": 65}, 41: {"rotation_deg": -50, "tip_deg": 15}})
    teeth = prepare(case.teeth)
    for number in (24, 41):
        assert degrees_between(case.target[number] @ teeth[number].frame, place(number)) < 3


def test_a_root_does_not_move_the_frame():
    meshes, lying = {}, random_motion(5)
    for number in (13, 12, 11, 21, 22, 23, 16, 26):
        points = crown(number).vertices.copy()
        low = points[:, 2] < points[:, 2].min() + 1
        points[low] = points[low] * (0.4, 0.4, 1) - (0, 0, 12)
        meshes[number] = Mesh(points, crown(number).faces).moved(lying @ place(number))
    for number, tooth in prepare(meshes).items():
        assert np.linalg.norm((tooth.frame - lying @ place(number))[:3, 3]) < 0.8


@pytest.mark.parametrize("row", [(13, 14), (16, 17), (42, 41, 31, 32)])
def test_a_few_rooted_teeth_get_the_frames_that_they_have_in_their_jaw(reference, row):
    meshes = load_case(reference / "data" / "atlas").teeth
    together = prepare(meshes)
    for number, tooth in prepare({number: meshes[number] for number in row}, Workspace()).items():
        assert degrees_between(tooth.frame, together[number].frame) < 3


def test_a_long_post_has_its_origin_near_its_biting_end():
    post = trimesh.creation.capsule(20, 2.5).subdivide_to_size(1.5)
    points = post.vertices - (0, 0, post.vertices[:, 2].max() - 3)
    for tooth in prepare({number: Mesh(points, post.faces).moved(place(number)) for number in ALL[:14]}).values():
        assert rigid.move(rigid.inverse(tooth.frame), tooth.mesh.vertices)[:, 2].max() < 6


def test_the_jaw_frame_is_that_of_the_case():
    lying = random_motion(3)
    frames = {number: tooth.frame for number, tooth in prepare(mouth(lying=lying).teeth).items()}
    assert degrees_between(jaw_frame(frames), lying) < 1


def test_missing_walls_are_completed_where_a_fan_falls_short():
    whole, scanned = mouth(), prepare(mouth(scanned=True).teeth)
    for number in (11, 24, 36, 42):
        across = crown(number).vertices[:, 0]
        walls = whole.teeth[number].vertices[[across.argmin(), across.argmax()]]
        assert scanned[number].capped.signed_distance(walls)[0].min() > 0.2
        assert np.abs(scanned[number].walls.crown.signed_distance(walls)[0]).max() < 0.08
    assert not any(tooth.completed for tooth in prepare(whole.teeth).values())


def test_equal_meshes_are_prepared_once():
    first = prepare(mouth().teeth)
    edited = mouth().teeth | {11: mouth().teeth[11].moved(rigid.from_vector(np.array([0.1, 0, 0, 0, 0, 0])))}
    assert [number for number, tooth in prepare(edited).items() if tooth is not first[number]] == [11]


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        (Mesh(np.zeros((0, 3)), np.zeros((0, 3), int)), "Tooth 12 is an empty mesh"),
        (Mesh(np.full((3, 3), np.nan), np.array([[0, 1, 2]])), "Tooth 12 has coordinates that are not numbers"),
        (Mesh(np.eye(3), np.array([[0, 1, 3]])), "Tooth 12 has triangles on vertices that it lacks"),
        (Mesh(np.ones((3, 3)), np.array([[0, 1, 2]])), "Tooth 12 has no surface"),
        (Mesh(np.eye(3), np.broadcast_to([0, 1, 2], (1_000_001, 3))), "Tooth 12 has 1,000,001 triangles"),
        (Mesh(crown(12).vertices * 100, crown(12).faces), "Tooth 12 is .* too large"),
    ],
)
def test_an_unusable_mesh_is_named(mesh, message):
    with pytest.raises(BadInput, match=message):
        prepare({11: crown(11), 12: mesh})


@pytest.mark.parametrize("shape", [trimesh.creation.box((4, 5, 6)), trimesh.creation.icosphere(2, 2.2)])
def test_what_is_nothing_like_a_tooth_still_gets_a_sound_frame(shape):
    teeth = prepare({number: Mesh(shape.vertices, shape.faces).moved(place(number)) for number in ALL})
    for number, tooth in teeth.items():
        assert np.linalg.norm((tooth.frame - place(number))[:3, 3]) < 3
        assert tooth.frame[:3, 2] @ place(number)[:3, 2] > 0.5


def test_frames_do_not_depend_on_the_order_or_repetition_of_triangles():
    meshes, random = mouth(UPPER_FRONT, scanned=True).teeth, np.random.default_rng(0)
    untidy = {
        number: Mesh(mesh.vertices, random.permutation(np.vstack([mesh.faces, mesh.faces[::50]])))
        for number, mesh in meshes.items()
    }
    for tooth, other in zip(prepare(meshes).values(), prepare(untidy).values(), strict=True):
        assert other.frame == pytest.approx(tooth.frame, abs=1e-4)
        assert len(other.capped.faces) == len(tooth.capped.faces)


@pytest.mark.parametrize("add_root", [rooted, rooted_at_rim])
@pytest.mark.parametrize("source", ["generated", "a", "b"])
def test_a_root_turns_no_frame_by_more_than_a_degree(request, source, add_root):
    if source == "generated":
        meshes = simulate(7).case().teeth
    else:
        meshes = load_case(request.getfixturevalue("reference") / "data" / "dentitions" / source).teeth
    teeth, random = prepare(meshes), np.random.default_rng(3)
    grown = prepare({number: add_root(tooth.crown, random).moved(tooth.frame) for number, tooth in teeth.items()})
    assert all(tooth.root is None for tooth in teeth.values())
    assert max(degrees_between(tooth.frame, teeth[number].frame) for number, tooth in grown.items()) < 1


@pytest.mark.parametrize("number", [11, 24, 36])
def test_a_tooth_knows_its_crown_its_margin_and_its_root(number):
    bare = prepare({number: crown(number).moved(place(number))})[number]
    whole = prepare({number: rooted_at_rim(crown(number), np.random.default_rng(0)).moved(place(number))})[number]
    assert bare.root is None and len(bare.crown.faces) == len(bare.mesh.faces)
    assert whole.root.apex[2] < bare.crown.vertices[:, 2].min() - 6 and whole.root.axis[2] > 0.95
    assert bare.crown.vertices[:, 2].min() - 1.5 < whole.crown.vertices[:, 2].min() < bare.margin.height.min()
    assert np.abs(whole.margin.height - bare.margin.height).max() < 1
