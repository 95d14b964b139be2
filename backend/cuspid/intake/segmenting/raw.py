"""From a scanner's meshes to a case: which are jaws, in what unit, and which jaw each is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from cuspid.geometry.compiled import on_all_cores, small_matrices
from cuspid.segmentation.survey import Glance, bulk_of
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Option
from cuspid_shared.fdi import Arch
from cuspid_shared.mesh import Mesh

from ..case import Case
from ..meshes import names, units
from ..meshes.bodies import halves_of, teeth_of_arch
from ..options import Options
from .draft import Draft, Eye
from .jaw import labelled, require_enough, require_scan
from .surfaces import by_file, is_jaw_sized

RADII_MM = (7.0, 48.0)  # from a few teeth to a cast on a large base, as a root mean square
NAME_WORTH = 45.0  # the shape overrules a jaw's name only by this margin of cost
OF_THE_FULLEST = 0.5  # a mesh with less of the teeth than this is a bite scan, whatever it looks like


@dataclass(frozen=True, eq=False)
class Seen:
    name: str
    mesh: Mesh  # in millimetres
    mm_per_unit: float
    glance: Glance


@dataclass(frozen=True)
class Segmented:
    case: Case
    jaws: dict[str, Arch]  # by name
    left_out: list[str]


@small_matrices()
def segmented(meshes: Mapping[str, Mesh], options: Options, eye: Eye) -> Segmented | None:
    """None if the meshes are no raw scans: if none shows teeth in a gum, or they are separate teeth already."""
    files = by_file(meshes)
    wanted = {name: mesh for name, mesh in files.items() if not names.says_bite(name) and not names.says_gum(name)}
    for name, mesh in wanted.items():
        require_scan(mesh, name)
    seen = [it for name, mesh in wanted.items() for it in _jaws_in(name, mesh, options.mm_per_unit, eye)]
    jaws = [it for it in seen if not it.glance.shows_both_jaws]
    if not seen and wanted and options.mm_per_unit in (None, 1) and all(map(is_jaw_sized, wanted.values())):
        require_enough(sum(len(teeth_of_arch(mesh)) for mesh in wanted.values()), " or ".join(wanted))
    if any(teeth_of_arch(it.mesh) for it in seen) or not (seen or any(map(names.says_bite, files))):
        return None
    if not jaws:
        raise BadInput(f"{next(iter(files))} is a scan of the bite, with teeth of both jaws. Give each jaw's own scan.")
    if len(jaws) > 2:
        fullest = max(it.glance.support for it in jaws)
        jaws = [it for it in jaws if it.glance.support > OF_THE_FULLEST * fullest or names.arch_in_name(it.name)]
    _require_one_case(jaws)
    for name in wanted:
        if names.arch_in_name(name) and not any(it.name.startswith(name) for it in seen):
            leave_out = names.number_option(name, 0)
            raise BadInput(f"No teeth were found in {name}. Check the scan, or leave it out with ", leave_out, ".")

    drafts = dict(zip((it.name for it in jaws), on_all_cores(lambda it: _drafted(it, eye), jaws), strict=True))
    arches = _arches(drafts, options.jaw)
    scans = [
        labelled(draft, arches[name], is_told=len(jaws) > 1 or arches[name] in (options.jaw, names.arch_in_name(name)))
        for name, draft in drafts.items()
    ]
    mm = jaws[0].mm_per_unit
    left_out = [name for name in files if not any(it.startswith(name) for it in arches)]
    notes = [f"The scans were read in {units.described(mm)}."] * (mm != 1)
    notes += [
        f"The scan that is named as the other jaw has the shape of the {arch} one, and was taken for that."
        for name, arch in arches.items()
        if names.arch_in_name(name) not in (None, arch) and not options.jaw
    ]
    if left_out:
        count = f"{len(left_out)} meshes were" if len(left_out) > 1 else "1 mesh was"
        notes.append(f"{count} left out, as a scan of the bite or as no jaw; `cuspid teeth` lists which.")
    # The segmenter has made its own checks, and what it doubts is in `unsure`.
    case = replace(Case.from_scans(*scans), mm_per_input_unit=mm, notes=tuple(notes), unchecked=False)
    return Segmented(case, arches, left_out)


def _jaws_in(name: str, mesh: Mesh, stated: float | None, eye: Eye) -> Iterator[Seen]:
    """The mesh in the unit in which it shows most teeth, or its halves if it holds both jaws. Nothing without teeth."""
    bulk = bulk_of(mesh)
    radius = float(np.sqrt(bulk.var(0).sum()))
    tries = []
    for mm in [stated] if stated else [mm for mm, _ in units.UNITS.values()]:
        if RADII_MM[0] < mm * radius < RADII_MM[1]:
            tries.append(Seen(name, own := units.scaled(mesh, mm), mm, eye.glance(own)))
    best = max(tries, key=lambda it: it.glance.support, default=None)
    if best and best.glance.is_plain and not best.glance.shows_both_jaws:
        yield best
        return
    halves = enumerate(halves_of(mesh) if tries else (), start=1)
    found = [
        it
        for index, half in halves
        for it in _jaws_in(f"{name}{names.OBJECT_MARK}{names.BODY} {index}", half, stated, eye)
    ]
    if len(found) == 2 and all(it.glance.is_plain for it in found):
        yield from found
    elif best and best.glance.teeth > 1 and not names.says_one_tooth(name):
        yield best


def _drafted(jaw: Seen, eye: Eye) -> Draft:
    draft = eye.draft(jaw.mesh, jaw.glance)
    require_enough(len(draft.pieces), jaw.name)
    _ = draft.upper_by  # now, beside the other jaw's
    return draft


def _require_one_case(jaws: list[Seen]) -> None:
    if len(jaws) > 2:
        raise BadInput(
            f"{len(jaws)} meshes look like jaws: {', '.join(it.name for it in jaws)}. Leave out all but one scan a jaw "
            "with ",
            names.number_option(jaws[-1].name, 0),
            ".",
        )
    if len({it.mm_per_unit for it in jaws}) > 1:
        found = " and ".join(f"{it.name} in {units.described(it.mm_per_unit)}" for it in jaws)
        raise BadInput(f"The scans have different units: {found}. Export both in one unit.")


def _arches(drafts: Mapping[str, Draft], told: Arch | None) -> dict[str, Arch]:
    if told and len(drafts) == 1:
        return dict.fromkeys(drafts, told)

    def worth(name: str, arch: Arch) -> float:
        return drafts[name].favours(arch) + {arch: NAME_WORTH, None: 0}.get(names.arch_in_name(name), -NAME_WORTH)

    choices = [dict(zip(drafts, arches, strict=True)) for arches in permutations(fdi.ARCHES, len(drafts))]
    best = max(choices, key=lambda choice: sum(worth(*it) for it in choice.items()))
    if (worst := min(best, key=lambda name: worth(name, best[name]))) and worth(worst, best[worst]) < -NAME_WORTH / 2:
        raise BadInput(
            f"{' and '.join(drafts)} seem to be scans of the same jaw. Leave one out with ",
            names.number_option(worst, 0),
            ", or give each alone with ",
            Option("jaw"),
            ".",
        )
    return best
