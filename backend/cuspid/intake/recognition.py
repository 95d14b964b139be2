"""From meshes with names to a case."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cuspid.files.labels import LabelledPart
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Fault, Option
from cuspid_shared.mesh import Mesh, require_within_limits

from .case import Case
from .checking import require_plausible, specks_note
from .meshes import units
from .meshes.bodies import all_but_specks, without_specks
from .meshes.names import number_option
from .meshes.sorting import find_gums, sort_meshes
from .numbering.contradictions import require_distinct
from .numbering.identify import identify, require_teeth_of_one_size
from .options import LEFT_OUT, Options
from .scan import GUM, NEITHER, Scan
from .target import find_motions


@dataclass(frozen=True)
class Recognized:
    """A case, and what became of each name."""

    case: Case
    numbers: dict[str, int]
    gums: dict[str, fdi.Arch]
    left_out: list[str]


def recognize(
    meshes: Mapping[str, Mesh],
    target: Mapping[str, Mesh] | None = None,
    *,
    notation: str | None = None,
    units: str | float | None = None,
    numbers: Mapping[str, int] | None = None,
    jaw: str | None = None,
) -> Recognized:
    """What `load_case` does once the files are read, with the same options, for meshes in any one unit."""
    return recognize_with(meshes, target, Options.checked(notation, units, numbers, jaw))


def recognize_with(meshes: Mapping[str, Mesh], target: Mapping[str, Mesh] | None, options: Options) -> Recognized:
    given = options.numbers_for(meshes, must_match=False)
    found = sort_meshes({name: mesh for name, mesh in meshes.items() if given.get(name) != LEFT_OUT}, given)
    # Again, because the bodies of an arch have names only now.
    given = options.numbers_for(found.meshes, must_match=True)
    found = found.without([name for name, tooth in given.items() if tooth == LEFT_OUT])
    require_within_limits({name: len(found.meshes[name].faces) for name in found.teeth})

    identity = identify(found, given, options)
    specks = require_teeth_of_one_size(found, identity, given)
    mm = identity.mm_per_unit
    require_distinct(identity.numbers, {name: found.teeth[name] * mm for name in identity.numbers})
    names = {tooth: name for name, tooth in sorted(identity.numbers.items(), key=lambda item: item[1])}
    samples = {tooth: found.teeth[name] * mm for tooth, name in names.items()}
    notes = units.notes(found.girths, identity.numbers, mm) + list(identity.notes)

    whole = {tooth: units.scaled(found.meshes[name], mm) for tooth, name in names.items()}
    teeth = {tooth: without_specks(mesh, names[tooth]) for tooth, mesh in whole.items()}
    large = {name: units.scaled(found.meshes[name], mm) for name in found.large}
    gums = find_gums(large, samples)
    confirmed = [tooth for tooth, name in names.items() if name in given]
    is_guess = identity.notation is None
    refusal = _numbers_in_doubt if is_guess else _wrong_names
    notes += require_plausible(teeth, [large[name] for name in gums], names, confirmed, refusal, is_guess)

    cleaned = [tooth for tooth in teeth if len(teeth[tooth].faces) < len(whole[tooth].faces)]
    if hollow := [tooth for tooth in cleaned if names[tooth] in found.hollow]:
        notes.append(f"Only the outside of the hollow {fdi.listed(hollow)} was kept.")
    if specked := set(cleaned) - set(hollow):
        notes.append(f"Loose specks away from {fdi.listed(specked)} were dropped.")
    if specks:
        notes.append(specks_note(set(specks.values())))
    left_out = [name for name in found.meshes if name not in identity.numbers and name not in gums]
    if strays := [name for name in left_out if name not in specks]:
        count = f"{len(strays)} meshes were" if len(strays) > 1 else "1 mesh was"
        notes.append(f"{count} left out, as neither tooth nor gum; `cuspid teeth` lists which.")

    motions = None
    if target is not None:
        motions, target_notes = find_motions(found.meshes, identity, teeth, target, options)
        notes += target_notes
    scans = _scans(found.meshes, identity.numbers, gums, cleaned, mm)
    case = Case(teeth, motions, {arch: large[name] for name, arch in gums.items()}, mm, tuple(notes), scans)
    return Recognized(case, {name: tooth for tooth, name in names.items()}, gums, left_out)


def _scans(
    meshes: Mapping[str, Mesh], numbers: Mapping[str, int], gums: Mapping[str, fdi.Arch], cleaned: list[int], mm: float
) -> dict[fdi.Arch, Scan]:
    """Each jaw's labelled surface, where its teeth are parts of one, with the labels as they were understood."""
    parts = {name: mesh for name, mesh in meshes.items() if isinstance(mesh, LabelledPart)}
    scans = {}
    for arch in fdi.ARCHES:
        own = {name: tooth for name, tooth in numbers.items() if name in parts and fdi.arch_of(tooth) == arch}
        if not own:
            continue
        ((surface, _),) = Counter(parts[name].surface for name in own).most_common(1)
        labels = np.full(len(surface.faces), NEITHER)
        for name, label in (own | {name: GUM for name, jaw in gums.items() if jaw == arch}).items():
            if name in parts and parts[name].surface is surface:
                kept = all_but_specks(units.scaled(parts[name], mm), name) if label in cleaned else slice(None)
                labels[parts[name].in_surface[kept]] = label
        scans[arch] = Scan(units.scaled(surface, mm), labels)
    return scans


def _numbers_in_doubt(faults: list[Fault]) -> BadInput:
    cause = "The names give no tooth numbers, and the geometry leaves them in doubt."
    return BadInput(f"{cause} Give ", number_option(), ".", faults=faults)


def _wrong_names(faults: list[Fault]) -> BadInput:
    return BadInput(
        f"{'. '.join(each['text'] for each in faults)}. Correct the names, or give ",
        Option("notation", "none"),
        " to number the teeth from their geometry. ",
        number_option(),
        " corrects a number, or confirms it.",
        faults=faults,
    )
