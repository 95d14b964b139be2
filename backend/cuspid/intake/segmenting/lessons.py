"""A clinic's labelled jaws, to train the segmenter on or to judge it by."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cuspid.files import FORMATS, reading_errors
from cuspid.files.labels import LabelledPart
from cuspid.geometry.sampling import areas_of, unit
from cuspid.segmentation.training import LabelledJaw
from cuspid.teeth import prepare
from cuspid_shared.errors import BadInput
from cuspid_shared.progress import LeftOut, Progress

from ..case import Case
from ..case_file import SUFFIX
from ..folders import read_meshes
from ..recognition import recognize
from ..scan import Scan


def labelled_scans(folder: str | os.PathLike[str], left_out: LeftOut, progress: Progress) -> Iterator[Scan]:
    """Of every saved case and labelled mesh under a folder, at any depth."""
    with reading_errors(Path(folder)):
        files = [it for it in sorted(Path(folder).rglob("[!.]*")) if it.suffix.lower() in (SUFFIX, *FORMATS)]
    count = 0
    for done, file in enumerate(files):
        progress(done / len(files), f"Reading {done + 1} of {len(files)}")
        name = file.relative_to(folder).as_posix()
        try:
            scans = _as_labelled(file).scans
        except BadInput as error:
            left_out(name, error)
            continue
        if not scans:
            left_out(name, BadInput("It holds no labelled scan."))
        for arch, scan in scans.items():
            if scan.unsure:  # the segmenter would learn its own mistakes
                left_out(name, BadInput(f"Its {arch} scan has unsure teeth. Confirm or correct them."))
            elif not scan.settled:  # and be judged by its own answers
                left_out(name, BadInput(f"Nobody has confirmed or corrected a tooth of its {arch} scan. Do so."))
            else:
                count += 1
                yield scan
    if not count:
        raise BadInput(f"{folder} holds no labelled scan that can be used. Give saved cases, or meshes with labels.")


def _as_labelled(file: Path) -> Case:
    """The segmenter has no say in what it is to learn, or be judged by."""
    if file.suffix.lower() == SUFFIX:
        return Case.load(file)
    meshes = read_meshes(file)
    return recognize(meshes).case if any(isinstance(it, LabelledPart) for it in meshes.values()) else Case({})


def lesson_of(scan: Scan) -> LabelledJaw:
    corners = scan.mesh.vertices[scan.mesh.faces]
    teeth, areas = np.searchsorted([0, *scan.teeth], scan.labels.clip(min=0)), areas_of(corners)
    sums = np.column_stack([np.bincount(teeth, axis * areas) for axis in (*corners.mean(1).T, 1)])
    prepared = prepare({tooth: mesh for tooth in scan.teeth if (mesh := scan.cut(tooth))})
    up = unit(np.sum([tooth.frame[:3, 2] for tooth in prepared.values()], axis=0))
    return LabelledJaw(scan.mesh, teeth, sums[:, :3] / (sums[:, 3:] + 1e-9), scan.teeth, up)
