import numpy as np
import pytest
import trimesh

from cuspid.crowns import crown_model
from cuspid.crowns.model.library import SHIPPED
from cuspid.geometry.queries import distances_mm
from cuspid.intake import read_mesh, write_stl
from cuspid.intake.meshes.units import scaled
from cuspid_shared import fdi


def test_generate_writes_what_python_samples(run_cuspid, tmp_path):
    assert run_cuspid("crown", "generate", "--tooth", 36, "--count", 2, "--seed", 7, "-o", tmp_path).returncode == 0
    written, crowns = sorted(tmp_path.iterdir()), crown_model(36)
    assert len(written) == 2 and trimesh.load(written[1]).is_volume
    mesh = read_mesh(written[1])
    np.testing.assert_allclose(mesh.vertices[mesh.faces], crowns.sample(2, 7)[1][crowns.faces], atol=1e-4)


def test_a_truncated_model_is_named(run_cuspid, tmp_path):
    (tmp_path / "model").write_bytes(SHIPPED.read_bytes()[:100_000])
    done = run_cuspid("crown", "generate", "--tooth", 36, "--model", tmp_path / "model", "-o", tmp_path / "out")
    assert done.returncode == 2 and "cut short" in done.stderr
    assert not (tmp_path / "out").exists()


def test_reconstruct_keeps_the_files_place_and_unit(run_cuspid, mouth, tmp_path):
    write_stl(scaled(mouth[23], 0.001), tmp_path / "in.stl")
    done = run_cuspid("crown", "reconstruct", tmp_path / "in.stl", "--tooth", 23, "-o", tmp_path / "out.ply")
    assert done.returncode == 0, done.stderr
    assert distances_mm(mouth[23].vertices, scaled(read_mesh(tmp_path / "out.ply"), 1000)).mean() < 0.03


def test_fit_lies_in_the_cases_coordinates(run_cuspid, mouth, tmp_path):
    for tooth in set(fdi.along_arch(mouth, "lower")) - {46}:
        write_stl(scaled(mouth[tooth], 0.1), tmp_path / f"{tooth}.stl")
    done = run_cuspid("crown", "fit", tmp_path, "--tooth", 46, "-o", tmp_path / "out" / "crown.stl")
    assert "0.02 mm into tooth 45" in done.stdout, done.stderr
    made = scaled(read_mesh(tmp_path / "out" / "crown.stl"), 10)
    assert distances_mm(mouth[46].vertices, made).mean() == pytest.approx(0, abs=0.3)
