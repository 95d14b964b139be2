"""What each thing in one case of a batch is for. What might be its target or its settings is read, or stops it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path

from cuspid.files import FORMATS, reading_errors
from cuspid.intake.case_file import SUFFIX, saved_case_at
from cuspid.intake.folders import mesh_files
from cuspid.intake.meshes.names import has_number
from cuspid_shared.errors import BadInput, first_few
from cuspid_shared.files.kinds import SAVED_CASE, SIMULATED, kind_of
from cuspid_shared.files.scratch import is_scratch
from cuspid_shared.settings import Settings

START_WORDS = {"initial", "start", "before", "pre", "pretreatment", "original"}
TARGET_WORDS = {"target", "targets", "final", "end", "after", "post", "posttreatment", "setup", "goal", "planned"}
SET_ASIDE = "_"  # a name that starts so is not taken for the start, the target or the settings
_DOCUMENTS = {".bmp", ".csv", ".doc", ".docx", ".heic", ".htm", ".html", ".jpeg", ".jpg", ".log", ".md", ".mov"}
_DOCUMENTS |= {".mp4", ".mtl", ".pdf", ".png", ".tif", ".tiff", ".txt", ".xls", ".xlsx"}
_SETTINGS_SUFFIXES = {".json", ".jsn", ".txt", ".rtf", ".yaml", ".yml", ".toml", ".ini", ""}
_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}
_MOST_SETTINGS_BYTES = 1 << 20
_LEAVE_OUT = f"start its name with {SET_ASIDE} to leave it out"


@dataclass(frozen=True)
class CaseFolder:
    path: Path  # the folder, or a saved case
    start: Path
    target: Path | None = None
    settings: Path | None = None
    read: list[Path] = field(default_factory=list)  # every file that the plan depends on
    unread: list[Path] = field(default_factory=list)  # a folder stands for all that it holds

    @classmethod
    def at(cls, path: Path) -> "CaseFolder":
        if not path.is_dir():
            return cls(path, path, read=[path])
        with reading_errors(path):
            return cls._sorted_out(path, list(_files_under(path)))

    @classmethod
    def _sorted_out(cls, path: Path, files: list[Path]) -> "CaseFolder":
        wanted = [file for file in files if not any(part[0] == SET_ASIDE for part in file.relative_to(path).parts)]
        entries = [entry for entry in entries_of(path) if entry.name[0] != SET_ASIDE]
        start = _named(path, entries, wanted, START_WORDS, "the start")
        others = [entry for entry in entries if entry != start]
        target = _named(path, others, wanted, TARGET_WORDS, "the target")
        if not start:
            loose = [entry for entry in others if entry != target and _is_mesh(entry)]
            start = loose[0] if target and target.is_file() and len(loose) == 1 else path
        of_start, of_target = _read_from(start), _read_from(target) if target else []
        if target and not set(of_start).isdisjoint(of_target):
            raise BadInput(f"Its {shown(target, path)} lies among the start's meshes. Put those in initial/.")
        rest = sorted(set(wanted).difference(of_start, of_target))
        settings = _settings_among(path, rest)
        read = [*of_start, *of_target, *filter(None, [settings])]
        if not target and (doubtful := [file for file in rest if file != settings and _is_teeth(file)]):
            raise BadInput(
                f"Nothing is named as its target, but {listed(_grouped(doubtful, read, path), path)} may be one. "
                f"Name that target, or {_LEAVE_OUT}."
            )
        return cls(path, start, target, settings, read, _grouped(sorted(set(files) - set(read)), read, path))


def entries_of(folder: Path) -> list[Path]:
    """Less what the system and unfinished jobs leave. A hidden folder counts if it holds meshes."""
    entries = sorted(folder.iterdir())
    kept = (it for it in entries if it.name[0] != "." or (it.is_dir() and any(map(_is_mesh, it.glob("[!.]*")))))
    return [it for it in kept if it.name.lower() not in _LITTER and not is_scratch(it)]


def words_in(entry: Path) -> set[str]:
    name = entry.name if entry.is_dir() else entry.stem
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return set(re.findall("[a-z]+", re.sub(r"set[-_ ]up", "setup", spaced)))


def is_named(entry: Path, words: set[str]) -> bool:
    """Whether its name is nothing but such words."""
    return bool(own := words_in(entry)) and own <= words and not any(map(str.isdigit, entry.name))


def shown(entry: Path, folder: Path) -> str:
    return entry.relative_to(folder).as_posix() + "/" * entry.is_dir()


def listed(entries: list[Path], folder: Path) -> str:
    return first_few([shown(entry, folder) for entry in entries], most=20)


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, except round in a circle."""
    for entry in entries_of(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in (passed := (*above, folder.resolve())):
            yield from _files_under(entry, passed)


def _named(path: Path, entries: list[Path], files: list[Path], words: set[str], role: str) -> Path | None:
    """The one entry with meshes that is named for this role; failing that, one that was meant to have them."""

    def held(entry: Path) -> list[Path]:
        return [file for file in files if file.is_relative_to(entry)]

    named = [it for it in entries if words_in(it) & words and (it.is_dir() or not has_number(it.name))]
    with_meshes = [entry for entry in named if any(map(_is_mesh, held(entry)))]
    loose = [entry for entry in entries if _is_mesh(entry)]
    if words is START_WORDS and (not with_meshes or (loose[1:] and with_meshes == loose)):
        return None  # the folder itself is the start, as with upper_initial.stl and lower_initial.stl
    if words is START_WORDS and len(usual := [it for it in with_meshes if it.stem.lower() == "initial"]) == 1:
        return usual[0]
    meant = with_meshes or [entry for entry in named if not held(entry) or any(map(_is_teeth, held(entry)))]
    if len(meant) > 1:
        raise BadInput(
            f"Each of {listed(meant, path)} may be {role}. Put its meshes in one folder; for any other, {_LEAVE_OUT}."
        )
    return meant[0] if meant else None


def _read_from(part: Path) -> list[Path]:
    """The saved case, or the meshes and the labels beside them."""
    if saved := saved_case_at(part):
        return [saved]
    meshes = list(mesh_files(part).values())
    beside = (file for folder in sorted({mesh.parent for mesh in meshes}) for file in sorted(folder.iterdir()))
    stems = {mesh.with_suffix("") for mesh in meshes}
    return [*meshes, *(file for file in beside if file.suffix.lower() == ".json" and file.with_suffix("") in stems)]


def _is_mesh(file: Path) -> bool:
    return file.suffix.lower() in (*FORMATS, SUFFIX) and _is_teeth(file)


def _is_teeth(file: Path) -> bool:
    """Whether it may be a patient's teeth, in a format that Cuspid reads or in one that must be converted first."""
    suffix = file.suffix.lower()
    if suffix in _DOCUMENTS or kind_of(file) not in (None, SAVED_CASE, SIMULATED):
        return False
    return suffix in (*FORMATS, SUFFIX) or bool(words_in(file) & TARGET_WORDS) or is_named(file.parent, TARGET_WORDS)


def _settings_among(path: Path, files: list[Path]) -> Path | None:
    found = [file for file in files if _looks_like_settings(file)]
    if len(found) > 1 or (found and (found[0].parent != path or found[0].suffix.lower() != ".json")):
        raise BadInput(
            f"It has {listed(found, path)}. Keep its settings in one settings.json, in the case's own folder; "
            f"for any other file, {_LEAVE_OUT}."
        )
    return found[0] if found else None


def _looks_like_settings(file: Path) -> bool:
    if words_in(file) & {"setting", "settings"}:
        return file.suffix.lower() in _SETTINGS_SUFFIXES
    if file.suffix.lower() != ".json" or not file.is_file() or file.stat().st_size > _MOST_SETTINGS_BYTES:
        return False
    try:
        data = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        return False
    known = {setting.name for setting in fields(Settings)}
    return isinstance(data, dict) and 2 * len(data.keys() & known) >= max(len(data), 1)


def _grouped(files: list[Path], read: list[Path], path: Path) -> list[Path]:
    """Each file, or the outermost folder round it of which nothing is read."""
    used = {path, *path.parents, *(folder for file in read for folder in file.parents)}
    return list(dict.fromkeys([it for it in (file, *file.parents) if it not in used][-1] for file in files))
