"""What is replaced, and what a job leaves when it is stopped."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from cuspid.intake import read_mesh, write_stl
from cuspid_shared.errors import BadInput
from cuspid_shared.files import sparing, staged
from cuspid_shared.files.kinds import kind_of
from cuspid_shared.files.scratch import temporary_folder
from cuspid_shared.mesh import Mesh
from cuspid_shared.wire.connection import write_private

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals, links or permission bits")
BOX = trimesh.creation.box()

# Writes a.obj and b.obj, and sends itself a signal before the move that its last argument counts.
STOPPED = """
import os, pathlib, sys
from cuspid_shared.files import staged
folder, (stop, moves), replace = sys.argv[1], map(int, sys.argv[2:]), pathlib.Path.replace
def counted(*arguments):
    global moves
    if (moves := moves - 1) == -1:
        os.kill(os.getpid(), stop)
    return replace(*arguments)
pathlib.Path.replace = counted
with staged(folder, "note") as scratch:
    for name in ("a.obj", "b.obj"):
        (scratch / name).write_text("later")
"""


def write(folder, text, *names, kind="note", **options):
    with staged(folder, kind, **options) as scratch:
        for name in names:
            (scratch / name).write_text(text)


def texts(folder):
    return {file.name: file.read_text().split("\n")[0] if file.is_file() else None for file in folder.iterdir()}


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "glb", "png"])
def test_a_sealed_file_reads_as_before_and_is_replaced_only_while_it_is_unchanged(tmp_path, suffix):
    file = tmp_path / f"a.{suffix}"

    def write_as(kind):
        with staged(tmp_path, kind) as scratch:
            Image.new("RGB", (3, 2)).save(scratch / file.name) if suffix == "png" else BOX.export(scratch / file.name)

    write_as("crown"), write_as("crown")
    if suffix == "png":
        with Image.open(file) as picture:
            picture.verify()
    else:
        assert len(read_mesh(file).faces) == 12 and trimesh.load_mesh(file).volume == pytest.approx(1)
    with pytest.raises(BadInput, match="not a rendering"):
        write_as("rendering")
    file.write_bytes(changed := file.read_bytes() + b"\n")
    with pytest.raises(BadInput, match="would be lost"):
        write_as("crown")
    assert file.read_bytes() == changed and list(tmp_path.iterdir()) == [file]


def test_a_mesh_that_a_users_script_wrote_is_the_users(tmp_path):
    write_stl(Mesh(np.array(BOX.vertices), np.array(BOX.faces)), tmp_path / "36.stl")
    assert kind_of(tmp_path / "36.stl") is None


def test_only_outdated_files_of_the_same_kind_are_removed(tmp_path):
    write(tmp_path, "earlier", "a.obj", "b.obj"), write(tmp_path, "other", "c.obj", kind="crown")
    (tmp_path / "d.obj").write_text("mine")
    write(tmp_path, "later", "a.obj", outdated=".*")
    assert texts(tmp_path) == {"a.obj": "later", "c.obj": "other", "d.obj": "mine"}


@posix_only
def test_an_input_is_spared_by_any_path_and_a_link_is_never_replaced(tmp_path):
    write(tmp_path / "real", "earlier", "a.obj")
    (tmp_path / "linked").symlink_to("real"), (tmp_path / "a.obj").symlink_to("real/a.obj")
    with sparing([tmp_path / "a.obj"]), pytest.raises(BadInput, match="is an input"):
        write(tmp_path / "linked", "later", "a.obj")
    with pytest.raises(BadInput, match="would be lost"):
        write(tmp_path, "later", "a.obj")
    assert texts(tmp_path / "real") == {"a.obj": "earlier"}


def test_a_file_that_cannot_be_moved_brings_back_the_others(tmp_path, monkeypatch):
    write(tmp_path, "earlier", "a.obj", "c.obj")
    replace = Path.replace

    def refusing(file, place):
        if place == tmp_path / "d.obj":
            raise PermissionError(13, "It is open")
        return replace(file, place)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(BadInput, match="Cannot write"):
        write(tmp_path, "later", "a.obj", "b.obj", "c.obj", "d.obj")
    assert texts(tmp_path) == {"a.obj": "earlier", "c.obj": "earlier"}


@posix_only
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize(("moves", "whole"), [(0, "earlier"), (1, "earlier"), (2, "earlier"), (4, "later")])
def test_a_stopped_job_never_mixes_its_files_and_leaves_nothing_for_long(tmp_path, stop, moves, whole):
    write(tmp_path, "earlier", "a.obj", "b.obj")
    number = int(getattr(signal, stop))
    assert subprocess.call([sys.executable, "-c", STOPPED, tmp_path, str(number), str(moves)]) == -number
    assert not list(tmp_path.rglob(".*")) and set(texts(tmp_path).values()) <= {whole, None}
    if stop == "SIGKILL":
        write(tmp_path, "nothing")
    assert texts(tmp_path) == {"a.obj": whole, "b.obj": whole}


def test_a_running_job_keeps_its_scratch_while_another_clears_up(tmp_path):
    with staged(tmp_path, "note") as scratch, temporary_folder() as private:
        (scratch / "a.obj").write_text("slow")
        write(tmp_path, "quick", "b.obj")
        with temporary_folder():
            assert private.exists()
    assert texts(tmp_path) == {"a.obj": "slow", "b.obj": "quick"} and not private.exists()


@posix_only
def test_the_scratch_is_as_open_as_any_folder_there(tmp_path):
    """On Windows a private one hands its owner-only permissions on to the files."""
    (tmp_path / "plain").mkdir()
    with staged(tmp_path) as scratch:
        folders = [it for it in (scratch, *scratch.parents) if tmp_path in it.parents]
        assert {it.stat().st_mode for it in folders} == {(tmp_path / "plain").stat().st_mode}


def test_a_forbidden_folder_is_tried_once(tmp_path, monkeypatch):
    """On Windows `tempfile` takes a refusal for a name that is in use, and goes on trying."""
    tries = []

    def refusing(path, *options):
        tries.append(path)
        raise PermissionError(13, "Access is denied") if len(tries) < 50 else OSError(5, "Tried for ever")

    monkeypatch.setattr(
        "tempfile._os", type("Windows", (), vars(os) | {"name": "nt", "mkdir": refusing, "open": refusing})
    )
    monkeypatch.setattr(os, "mkdir", refusing), monkeypatch.setattr(os, "open", refusing)
    for job in (lambda: write(tmp_path, "", "a.obj"), lambda: write_private(tmp_path / "keys", "")):
        with pytest.raises(BadInput, match="Access is denied"):
            job()


def test_a_file_is_not_taken_for_a_folder(tmp_path):
    (tmp_path / "plan.json").touch()
    with pytest.raises(BadInput, match=r"plan\.json is a file"):
        write(tmp_path / "plan.json" / "out", "", "a.obj")
