import numpy as np
import pytest

import cuspid
from cuspid.intake import write_stl
from cuspid.learning.model_files import WEIGHTS
from cuspid_shared.errors import BadInput, NoValidPlan
from cuspid_shared.mesh import Mesh
from cuspid_shared.settings import Settings
from cuspid_shared.wire.messages import Upload
from tests.mean_mouth import BLOCKED_OUT, UPPER_FRONT, mouth

CASE = mouth(UPPER_FRONT, BLOCKED_OUT)


def folder_of(files):
    return {"path": "D:/patients/7", "only": "", "files": files}


def test_the_server_plans_as_python_does(client):
    (plan,) = client.call("planning.plan", teeth=CASE.teeth, target=CASE.target, settings=Settings())
    direct = cuspid.plan(CASE)
    assert plan.valid and plan.meshes == direct.meshes
    assert np.allclose(plan.poses[12], direct.poses[12], atol=1e-3)


def test_an_impossible_target_names_the_teeth(client):
    into_neighbour = CASE.target | {11: CASE.target[11].copy()}
    into_neighbour[11][0, 3] += 2.5
    with pytest.raises(NoValidPlan, match="teeth 11 and 21"):
        client.call("planning.plan", teeth=CASE.teeth, target=into_neighbour, settings=Settings())


def test_a_client_sends_its_model_and_cannot_name_a_path(client):
    arguments = {"teeth": CASE.teeth, "target": CASE.target, "settings": Settings("diffusion", model="/no/such/file")}
    with pytest.raises(BadInput, match="model file, which was not sent"):
        client.call("planning.plan", **arguments)
    sent = Upload(np.fromfile(WEIGHTS / "motion.safetensors", np.uint8))
    assert client.call("planning.plan", **arguments, model=sent)[0].settings.model == "file"
    unnamed = client.call("planning.plan", **arguments | {"settings": Settings()}, model=sent)[0]
    assert sent.hash[-64:] in unnamed.settings.model
    with pytest.raises(BadInput, match="cut short, or is not a motion model"):
        client.call("planning.plan", **arguments, model=Upload(np.zeros(100, np.uint8)))


def test_loaded_meshes_are_welded_and_keep_their_hash(client, tmp_path):
    awkward = CASE.teeth[11].vertices[CASE.teeth[11].faces].reshape(-1, 3).astype(np.float32)
    awkward[1] = awkward[0]  # a triangle without area
    meshes = CASE.teeth | {11: Mesh(awkward, np.arange(len(awkward)).reshape(-1, 3))}
    for tooth, mesh in meshes.items():
        write_stl(mesh, tmp_path / f"{tooth}.stl")
    files = {file.name: np.fromfile(file, np.uint8) for file in tmp_path.iterdir()}
    teeth = client.call("intake.load", initial=folder_of(files), target=None, options={})["teeth"]
    assert {n: mesh.hash for n, mesh in teeth.items()} == {
        n: m.hash for n, m in cuspid.load_case(tmp_path).teeth.items()
    }
    assert len(teeth[11].vertices) < len(awkward) / 5
    assert not (teeth[11].faces == np.roll(teeth[11].faces, 1, axis=1)).any()


def test_only_meshes_and_their_labels_are_asked_for(client):
    names = ["upper.obj", "upper.json", "billing.json", "photo.jpg", "lower/31.stl", "stage 2/31.stl"]
    wanted = client.call("intake.wanted_files", path="case", names=names, only="")
    assert wanted == ["upper.obj", "upper.json", "lower/31.stl"]


def test_messages_name_the_users_folder(client):
    with pytest.raises(BadInput, match="D:/patients/7 holds no STL"):
        client.call("intake.load", initial=folder_of({"notes.txt": b""}), target=None, options={})


@pytest.mark.parametrize("name", ["../11.stl", "/11.stl", "C:11.stl", "..\\11.stl"])
def test_a_request_cannot_reach_outside_its_own_files(client, name):
    for folder in (folder_of({name: b""}), folder_of({}) | {"only": name}):
        with pytest.raises(BadInput, match="cannot be used"):
            client.call("intake.load", initial=folder, target=None, options={})


def test_doctor_examines_a_running_backend(backend, run_cuspid):
    done = run_cuspid("doctor", "--connection-file", backend.connection_file)
    assert done.returncode == 0, done.stdout
    assert all(word in done.stdout for word in (cuspid.__version__, "PyTorch", "Crown model", "valid trial plan"))
