from cuspid.intake import meshes_for_plan
from cuspid_shared.files.kinds import kind_of
from cuspid_shared.plan import Plan
from cuspid_shared.plan.pontic import pontics_of


def test_the_demo_leaves_a_valid_plan_a_crown_a_scene_and_a_video(run_cuspid, tmp_path):
    done = run_cuspid("demo", tmp_path, "--height", "90", "--seconds", "0.1")
    assert done.returncode == 0, done.stderr
    plan = Plan.load(tmp_path)
    (crown,) = pontics_of(plan)
    assert plan.valid
    assert crown.tooth not in plan.poses
    assert crown.visible[-1]
    assert len(meshes_for_plan(tmp_path / "initial", plan).teeth) == 27
    assert (tmp_path / "demo.mp4").read_bytes()[4:8] == b"ftyp"
    assert (tmp_path / "demo.blend").stat().st_size > 1e6
    assert all(kind_of(file) for file in tmp_path.rglob("*") if file.is_file())  # so it can be run there again


def test_the_demo_never_replaces_a_real_case(run_cuspid, tmp_path):
    (tmp_path / "initial").mkdir()
    done = run_cuspid("demo", tmp_path)
    assert (done.returncode, [file.name for file in tmp_path.rglob("*")]) == (2, ["initial"])
