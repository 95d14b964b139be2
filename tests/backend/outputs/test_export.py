import csv
import json
import re
import shutil
from dataclasses import replace

import igl
import numpy as np
import pytest
import trimesh

import cuspid
from cuspid.intake import read_mesh, write_stl
from cuspid.outputs.attachments import accepting
from cuspid.outputs.exporting import export
from cuspid.outputs.printing.label import BAR_MM, RAISED_MM, LabelBar, case_code
from cuspid.outputs.printing.models import StageModels
from cuspid.outputs.report.tables import Table
from cuspid.outputs.treatment import Treatment
from cuspid_shared import fdi, rigid
from cuspid_shared.delivery import DISCLAIMER
from cuspid_shared.errors import BadInput, Cancelled, NoValidPlan
from cuspid_shared.movements import movement
from cuspid_shared.plan.pontic import pontics_of
from tests.mean_mouth import UPPER_FRONT, mouth

NAME = '=HYPERLINK("x") <script>Zoë</script>'


@pytest.fixture(scope="module")
def exported(folder, run_cuspid, tmp_path_factory):
    out = tmp_path_factory.mktemp("export")
    (out / "upper_scan.stl").write_text("the user's")
    done = run_cuspid("export", folder / "initial", folder / "plan.json", "-o", out, "--name", NAME)
    assert done.returncode == 0, done.stderr
    return out


def signed_mm(folder, name, points):
    """From points in the case to an exported model; negative inside it."""
    arch = "upper" if "upper" in name else "lower"
    to_model = np.array(json.loads((folder / "models.json").read_text())["case_to_model"][arch])
    model = read_mesh(folder / name)
    sign = igl.SIGNED_DISTANCE_TYPE_FAST_WINDING_NUMBER
    return igl.signed_distance(
        rigid.move(to_model, points), model.vertices.astype(float), model.faces.astype(int), sign
    )[0]


def enamel(mesh, frame):
    """Vertices that are clear of the gum, the neighbours and an attachment."""
    x, _, z = rigid.move(rigid.inverse(frame), mesh.vertices).T
    return mesh.vertices[(z > 0.7 * z.max()) & (np.abs(x) < 2)][::10]


def rows(file):
    return list(csv.reader(file.read_text("utf-8-sig").splitlines()))


def test_there_is_a_model_for_each_stage(exported):
    stages = {f"{arch}_{stage:02}.stl" for arch in fdi.ARCHES for stage in range(4)}
    assert {file.name for file in exported.glob("*.stl")} == stages | {"template_upper.stl", "upper_scan.stl"}
    for name in (*stages, "template_upper.stl"):
        model = trimesh.load_mesh(exported / name)
        assert model.is_volume and model.body_count == 1 and model.bounds[0, 2] == 0
        assert model.area_faces[(model.triangles[..., 2] == 0).all(axis=1)].sum() > 300


@pytest.mark.parametrize("stage", [0, 2, 3])
def test_the_teeth_are_the_users_own_where_the_plan_has_them(exported, case, plan, stage):
    for arch in fdi.ARCHES:
        teeth = [tooth for tooth in fdi.along_arch(case.teeth, arch) if plan.present(tooth)[stage]]
        points = [rigid.move(plan.poses[t][stage], enamel(case.teeth[t], plan.frames[t])) for t in teeth]
        assert np.abs(signed_mm(exported, f"{arch}_{stage:02}.stl", np.vstack(points))).max() < 0.001


def test_extractions_pontics_and_attachments_are_on_the_models(exported, plan):
    (pontic,), (attachment,) = pontics_of(plan), plan.attachments
    block, extracted = np.array(attachment["place"]) @ (0, 0.6, 0, 1), plan.frames[22] @ (0, 0, 1, 1)
    for name, stage, solid in (
        ("upper_00.stl", 0, [False, True, pontic.visible[0]]),
        ("template_upper.stl", 0, [True, True, pontic.visible[0]]),
        ("upper_03.stl", 3, [True, False, True]),
    ):
        points = np.array([plan.poses[13][stage] @ block, extracted, pontic.poses[stage][:, 3]])[:, :3]
        assert (signed_mm(exported, name, points) < 0).tolist() == solid


def test_the_label_is_raised_and_reads_from_the_front():
    bar = LabelBar(np.array([[0.0, -30]]), np.array([[-25.0, 0], [25, 0]]), letters=3)
    letter, other = sorted(
        bar.lettered("L 7").trim_by_plane((0, 0, 1), BAR_MM[0] + RAISED_MM / 2).decompose(),
        key=lambda part: part.bounding_box()[0],
    )
    left, front, _, right, back, _ = letter.bounding_box()
    x, y, _ = trimesh.Trimesh(letter.to_mesh().vert_properties, letter.to_mesh().tri_verts).center_mass
    assert x < (left + right) / 2 and y < (front + back) / 2 and right < other.bounding_box()[0]


def test_the_case_code_survives_saving_and_tells_plans_apart(plan, treatment):
    assert case_code(plan) == case_code(treatment.plan)
    plan.poses[11][1, 0, 3] += 0.01
    assert case_code(plan) != case_code(treatment.plan)


def test_open_crowns_get_their_walls_and_keep_their_surface():
    scanned, whole = mouth(UPPER_FRONT, scanned=True), mouth(UPPER_FRONT)
    plan = cuspid.plan(scanned, method="optimize")
    treatment = Treatment(scanned, plan)
    (jaw,), (gum,) = treatment.jaws, treatment.gums()
    model = StageModels(jaw, gum, "A").stage(0)
    welded = trimesh.Trimesh(model.vertices, model.faces)
    assert welded.is_volume and welded.body_count == 1
    for crown in jaw.crowns:
        solid = crown.mesh.moved(plan.frames[crown.tooth])
        own, true = scanned.teeth[crown.tooth], whole.teeth[crown.tooth]
        high = rigid.move(rigid.inverse(plan.frames[crown.tooth]), true.vertices)[:, 2] > 0
        off_mm = np.sqrt(igl.point_mesh_squared_distance(true.vertices, solid.vertices, solid.faces.astype(int))[0])
        assert off_mm[high].max() < 0.2 and off_mm[np.intersect1d(own.faces, np.flatnonzero(high))].max() < 0.02


def test_the_report_stands_alone_and_keeps_text_as_text(exported, plan):
    page = (exported / "report.html").read_text("utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == len(set(sources)) == 10 and all(source.startswith("data:image/") for source in sources)
    assert "<script" not in page and "&lt;script&gt;Zoë" in page and page.count(DISCLAIMER) == 1
    assert all(text in page for text in ("6 weeks", "Pontic", "Extracted", "Accepted", "Overjet", case_code(plan)))
    assert ["Patient", f"'{NAME}"] in rows(exported / "settings.csv")
    assert not any(b"Jane" in file.read_bytes() for file in exported.glob("*.*") if file.suffix != ".html")
    assert "Jane Doe" not in page


def test_the_tables_hold_the_plans_numbers(exported, plan):
    header, *totals = rows(exported / "totals.csv")
    canine = dict(zip(header, next(row for row in totals if row[0] == "13"), strict=True))
    turned = movement(13, plan.frames[13], plan.poses[13][-1] @ plan.frames[13])[-1]
    assert float(canine["Rotation (°)"]) == pytest.approx(turned, abs=0.005) == pytest.approx(-5.5, abs=0.1)
    staging = {row[0]: list(map(float, row[1:])) for row in rows(exported / "staging.csv")[1:]}
    assert min(staging["13"]) > 0.8 and max(staging["23"]) == 0
    assert ["Result", "Valid"] in rows(exported / "check.csv")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+A1", "@SUM(A1)", " =1", "\t1"])
def test_no_cell_is_a_formula(tmp_path, text):
    file = Table("t", "", ["a", "b", "c"], [[text, -1.5, "-1.5 mm"]]).write_csv(tmp_path)
    assert rows(file)[1] == [f"'{text}", "-1.5", "-1.5 mm"]


def test_a_plan_that_only_claims_to_be_valid_is_refused(case, plan, tmp_path):
    with pytest.raises(NoValidPlan, match="marked as invalid"):
        export(case, replace(plan, valid=False), tmp_path / "out")
    plan.poses[21][1, :3, 3] += 1
    with pytest.raises(NoValidPlan, match="21"):
        export(case, plan, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_plan_for_other_meshes_is_refused(case, plan, tmp_path):
    other = replace(case, teeth=case.teeth | {12: case.teeth[12].moved(np.diag([1.01, 1, 1, 1]))})
    with pytest.raises(BadInput, match="other meshes of tooth 12"):
        export(other, plan, tmp_path)


def test_bad_attachments_are_named(case, plan):
    with pytest.raises(BadInput, match=r"no attachment for tooth 11.*tooth 13"):
        accepting(plan, [11])
    plan.attachments[0]["size_mm"] = [2, 40, 3]
    with pytest.raises(BadInput, match="attachment of tooth 13"):
        Treatment(case, plan)


def test_an_interrupted_export_leaves_the_earlier_one(case, plan, exported, tmp_path):
    def stop(share, doing):
        if "model of stage 1" in doing:
            raise Cancelled

    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    earlier = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(Cancelled):
        export(case, plan, tmp_path, progress=stop)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == earlier


def test_a_tooth_that_is_named_like_a_model_is_not_replaced(case, plan, tmp_path):
    write_stl(case.teeth[11], tmp_path / "upper_11.stl")
    with pytest.raises(BadInput, match=r"upper_11\.stl would be lost"):
        export(case, plan, tmp_path)
    assert read_mesh(tmp_path / "upper_11.stl").hash == case.teeth[11].hash
