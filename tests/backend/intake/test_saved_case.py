"""Scans, corrections of their labels, and cases that are saved and opened."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import cuspid
from cuspid import BadInput, Case, Scan, Settings
from cuspid.geometry.parts import joined
from cuspid.teeth import prepare
from cuspid_shared import fdi
from cuspid_shared.mesh import Mesh
from tests.backend.intake.patients import UPPER, gum, patient
from tests.mean_mouth import UPPER_FRONT, mouth, write_case


@pytest.fixture(scope="module")
def scan():
    parts = patient(3, UPPER, "open") | {0: gum(3, "upper")}
    return Scan(joined(parts.values()), np.repeat(list(parts), [len(mesh.faces) for mesh in parts.values()]))


@pytest.fixture
def case(scan):
    """A scanned upper jaw, and two lower teeth that came as meshes of their own."""
    upper = Case.from_scans(replace(scan, unsure=(17,)))
    teeth = upper.teeth | patient(3, [31, 41])
    settings = Settings(lock=(16,), limits=cuspid.Limits(tip_deg=0.5))
    return replace(upper, teeth=teeth, target=dict.fromkeys(teeth, np.eye(4)), settings=settings, notes=("Seen.",))


def hashes(meshes):
    return {key: mesh.hash for key, mesh in meshes.items()}


def rewritten(file, change, **members):
    with zipfile.ZipFile(file) as archive:
        content = {name: archive.read(name) for name in archive.namelist()} | members
    index = json.loads(content["case.json"])
    change(index)
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in (content | {"case.json": json.dumps(index)}).items():
            archive.writestr(name, data)
    return index


def test_a_labelled_file_keeps_its_surface_and_its_labels(scan, tmp_path):
    lines = [f"v {x} {y} {z}" for x, y, z in scan.mesh.vertices / 10] + [
        f"f {a} {b} {c}" for a, b, c in scan.mesh.faces + 1
    ]
    by_vertex = np.zeros(len(scan.mesh.vertices), int)
    by_vertex[scan.mesh.faces] = scan.labels[:, None]
    (tmp_path / "jaw.obj").write_text("\n".join(lines) + "\n")
    (tmp_path / "jaw.json").write_text(json.dumps({"labels": by_vertex.tolist()}))
    read = cuspid.load_case(tmp_path)
    assert np.array_equal(read.scans["upper"].labels, scan.labels) and read.mm_per_input_unit == 10
    assert hashes(Case.from_scans(read.scans["upper"]).teeth) == hashes(read.teeth)


@pytest.mark.parametrize("name", ["smith.cuspid", "folder"])
def test_a_case_opens_as_it_was_saved(case, tmp_path, name):
    case.save(tmp_path / name)
    opened = cuspid.load_case(tmp_path / name)
    assert (hashes(opened.teeth), hashes(opened.gums)) == (hashes(case.teeth), hashes(case.gums))
    assert (opened.settings, opened.notes, opened.scans["upper"].unsure) == (case.settings, case.notes, (17,))
    assert np.array_equal(opened.scans["upper"].labels, case.scans["upper"].labels)
    np.testing.assert_equal(opened.target, case.target)


def test_correcting_a_label_redoes_only_the_teeth_that_it_touches(case):
    before = prepare(case.teeth)
    scan = case.scans["upper"]
    away = np.linalg.norm(scan.mesh.vertices[scan.mesh.faces[:, 0]] - case.teeth[15].vertices.mean(0), axis=1)
    faces = np.where(scan.labels == 14, away, np.inf).argsort()[:20]
    corrected = case.relabelled("upper", faces, 15)
    assert [tooth for tooth, mesh in corrected.teeth.items() if mesh is not case.teeth[tooth]] == [14, 15]
    # The walls of a whole arch are agreed again, from what was prepared for each tooth.
    after = prepare(corrected.teeth)
    for part in ("frame", "cloud", "capped", "walls"):
        assert [it for it in after if getattr(after[it], part) is not getattr(before[it], part)] == [14, 15]
    assert corrected.gums["upper"] is case.gums["upper"]
    assert hashes(corrected.relabelled("upper", faces, 14).teeth) == hashes(case.teeth)


def test_a_tooth_that_is_all_gum_now_leaves_the_case(case):
    corrected = case.relabelled("upper", case.scans["upper"].labels == 17, 0)
    assert 17 not in corrected.teeth and 17 not in corrected.target and not corrected.scans["upper"].unsure
    assert len(corrected.gums["upper"].faces) == len(case.gums["upper"].faces) + len(case.teeth[17].faces)


@pytest.mark.parametrize(
    ("correct", "message"),
    [
        (lambda case: case.relabelled("upper", [0], 36), "cannot hold tooth 36"),
        (lambda case: case.relabelled("upper", [0], 19), "no tooth's"),
        (lambda case: case.relabelled("upper", [10**7], 11), "Give indices"),
        (lambda case: case.relabelled("lower", [0], 31), "no lower scan"),
        (lambda case: case.renumbered({11: 21}), "two teeth with one number"),
        (lambda case: case.renumbered({16: 18}), "settings name tooth 16"),
    ],
)
def test_a_correction_that_cannot_be_is_refused(case, correct, message):
    with pytest.raises(BadInput, match=message):
        correct(case)


def test_numbers_are_corrected_on_opening(case, tmp_path):
    opened = cuspid.load_case(case.save(tmp_path), numbers={"tooth 27": 28, "41": 0})
    assert opened.teeth[28].hash == case.teeth[27].hash and 41 not in opened.teeth
    assert 28 in opened.scans["upper"].teeth and opened.target.keys() == opened.teeth.keys()


def test_what_a_later_release_adds_is_written_back(case, tmp_path):
    def add(index):
        index["photos"] = ["front"]
        index["teeth"]["11"]["shade"] = "A2"
        index["settings"] |= {"pattern": "spiral", "total_ipr": 2}

    stored = rewritten(file := case.save(tmp_path / "later.cuspid"), add, **{"photos/front.jpg": b"picture"})
    opened = Case.load(file)
    with zipfile.ZipFile(opened.save(tmp_path / "again.cuspid")) as archive:
        assert json.loads(archive.read("case.json")) == stored and archive.read("photos/front.jpg") == b"picture"
    with pytest.raises(BadInput, match=r"later Cuspid.*spiral"):
        cuspid.plan(opened)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(format=2), "format 2"),
        (lambda index: index.pop("teeth"), "damaged"),
        (lambda index: index["teeth"].update({"18": {"mesh": None}}), "damaged"),
        (lambda index: index.update(target={"11": [[1]]}), "damaged"),
        (lambda index: index.update(mm_per_input_unit=0), "damaged"),
    ],
)
def test_a_damaged_index_is_named(case, tmp_path, change, message):
    rewritten(file := case.save(tmp_path), change)
    with pytest.raises(BadInput, match=message):
        cuspid.load_case(file)


@pytest.mark.parametrize("damage", [lambda data: data[:-200], lambda data: data[:5000] + b"12345678" + data[5008:]])
def test_a_file_that_was_cut_or_changed_is_refused(case, tmp_path, damage):
    file = case.save(tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(BadInput, match="damaged"):
        cuspid.load_case(file)


def test_saving_replaces_only_a_saved_case_and_never_lies_among_meshes(case, tmp_path):
    (notes := tmp_path / "notes.cuspid").write_text("mine")
    write_case(mouth(UPPER_FRONT), tmp_path / "meshes")
    for place, message in ((notes, "not a saved case"), (tmp_path / "meshes" / "initial", "holds meshes")):
        with pytest.raises(BadInput, match=message):
            case.save(place)
    assert notes.read_text() == "mine"
    case.save(case.save(tmp_path / "saved")).rename(tmp_path / "meshes" / "initial" / "case.cuspid")
    with pytest.raises(BadInput, match="holds both"):
        cuspid.load_case(tmp_path / "meshes" / "initial")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scan: Scan(scan.mesh, np.array([it and fdi.mirrored(it) for it in scan.labels.tolist()])), "swapped"),
        (lambda scan: Scan(Mesh(scan.mesh.vertices / 10, scan.mesh.faces), scan.labels), "in millimetres"),
        (lambda scan: scan.relabelled(scan.labels == 0, 18), "18 is far from a tooth's size"),
        (lambda scan: scan.relabelled(scan.labels == 26, 11), "Tooth 11"),
    ],
)
def test_wrong_labels_are_never_planned_even_after_saving(scan, tmp_path, spoil, message):
    case = Case.from_scans(spoil(scan))
    with pytest.raises(BadInput, match=f"(?i){message}"):
        cuspid.plan(case)
    with pytest.raises(BadInput, match=f"(?i){message}"):
        cuspid.load_case(case.save(tmp_path))


def test_a_speck_of_a_label_is_no_part_of_its_tooth(case):
    corrected = case.relabelled("upper", np.flatnonzero(case.scans["upper"].labels == 26)[:3], 11)
    assert corrected.teeth[11].hash == case.teeth[11].hash


def test_a_tooth_with_limits_of_its_own_follows_the_cases_other_limits():
    saved = Settings.from_dict({"limits": {"rotation_deg": 1.5}, "tooth_limits": {"23": {"tip_deg": 0.5}}})
    own = saved.updated({"limits": {"rotation_deg": 1, "tip_deg": 0.8}}).limits_of(23)
    assert (own.rotation_deg, own.tip_deg) == (1, 0.5)
