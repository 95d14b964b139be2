"""What a batch makes of the things in a case's folder. No mesh is opened for that."""

import pytest

from cuspid.planning.case_folder import CaseFolder, listed, shown
from cuspid_shared.errors import BadInput


def folder_of(path, names):
    for name in names.split(","):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).mkdir() if name.endswith("/") else (path / name).write_text('{"stages": 9}' * ("json" in name))
    return CaseFolder.at(path)


@pytest.mark.parametrize(
    ("names", "start", "target", "settings", "unread"),
    [
        ("Pre-op/11.stl,FinalPosition/11.stl,SETTINGS.JSON", "Pre-op/", "FinalPosition/", "SETTINGS.JSON", ""),
        ("11.stl,12.stl,Set-up/upper/11.stl,options.json", "./", "Set-up/", "options.json", ""),
        ("case.cuspid,after.glb", "case.cuspid", "after.glb", None, ""),
        ("11_final.stl,12_final.stl,notes.txt,.DS_Store", "./", None, None, "notes.txt"),
        ("upper_initial.obj,upper_initial.json,lower_initial.obj", "./", None, None, ""),
        ("initial/11.stl,after photos/a.jpg,_old/11.stl", "initial/", None, None, "_old/; after photos/"),
        ("initial/11.stl,final/11.stl,final.zip,pre-op/a.ply", "initial/", "final/", None, "final.zip; pre-op/"),
    ],
)
def test_each_thing_is_read_or_listed(tmp_path, names, start, target, settings, unread):
    found = folder_of(tmp_path, names)
    parts = [part and shown(part, tmp_path) for part in (found.start, found.target, found.settings)]
    assert [*parts, listed(found.unread, tmp_path)] == [start, target, settings, unread]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("Ziel/11.stl", "Ziel/ may be one"),
        ("initial/final/11.stl", "initial/final/ may be one"),
        ("T2.glb", "T2.glb may be one"),
        ("target/11.stl,final/11.stl", "Each of final/; target/"),
        ("target/", "holds no STL"),
        ("final/11.3mf", "holds no STL"),
        ("settings.json.txt", "one settings.json"),
        ("initial/settings.json", "one settings.json"),
        ("settings.json,Settings (1).json", "one settings.json"),
    ],
)
def test_what_may_be_a_target_or_settings_is_never_passed_over(tmp_path, names, message):
    with pytest.raises(BadInput, match=message):
        folder_of(tmp_path, f"initial/11.stl,{names}")
