"""The checks that numbered teeth meet before they are used, whether they come from files, labels or corrections."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Fault, Option, fault
from cuspid_shared.mesh import Mesh

from .case import Case
from .meshes import units
from .meshes.bodies import all_but_specks, outside_if_hollow
from .meshes.names import number_option, together
from .meshes.samples import is_measurable, sample
from .meshes.sorting import LARGEST, SMALLEST, specks_among
from .numbering import whole_teeth
from .numbering.contradictions import contradictions

REMEDIES = {
    whole_teeth.SEVERAL: "Give each tooth a label or a mesh of its own",
    whole_teeth.NO_TOOTH: "If it is gum, label it so",
    whole_teeth.IN_PIECES: "Give the whole tooth one label or one mesh",
    whole_teeth.ONE_ARCH: "Give every tooth of an arch one label or name, of that jaw",
}


def with_checked_labels(case: Case, confirmed: Collection[int] = ()) -> Case:
    """The case, or `BadInput` if its labels are no such teeth. Doubts about `confirmed` numbers become notes."""
    _require_solid(case.teeth)
    if not case.unchecked:
        return case
    # The segmenter has made its own checks of the teeth that no person has changed.
    confirmed = {*confirmed, *(tooth for scan in case.scans.values() for tooth in set(scan.teeth) - scan.settled)}
    if specks := [tooth for tooth in specks_among(case.teeth) if tooth not in confirmed]:
        case = replace(case.renumbered(dict.fromkeys(specks, 0)), notes=(*case.notes, specks_note(specks)))
    samples = {tooth: points for tooth, mesh in case.teeth.items() if (points := sample(mesh)) is not None}
    _require_tooth_sizes(case.teeth, samples)
    for tooth, mesh in case.teeth.items():
        all_but_specks(mesh, f"Tooth {tooth}")
    notes = require_plausible(case.teeth, case.gums.values(), {}, confirmed, _wrong_labels)
    return replace(case, notes=(*case.notes, *notes), unchecked=False)


def require_plausible(
    teeth: Mapping[int, Mesh],
    gums: Iterable[Mesh],
    names: Mapping[int, str],
    confirmed: Collection[int],
    misnumbered: Callable[[list[Fault]], BadInput],
    is_guess: bool = False,
) -> list[str]:
    """Refuses meshes that are not one tooth each, or not the teeth that their numbers say. Gives notes.

    What is `confirmed` stands. `names` are the meshes' own, where they have any. `misnumbered` words that refusal.
    """
    samples = {tooth: points for tooth, mesh in teeth.items() if (points := sample(mesh)) is not None}

    def refused(found: Iterable[Fault]) -> list[Fault]:
        return [each for each in found if not set(confirmed).issuperset(each["teeth"])]

    found = list(whole_teeth.not_one_tooth(teeth, samples, gums, is_guess))
    if not refused(found):  # else that explains whatever is wrong with the numbers
        found += contradictions(samples)
    if faults := [each for each in refused(found) if each["kind"] in REMEDIES]:
        raise _not_one_tooth_each(faults, names)
    if faults := refused(found):
        raise misnumbered(faults)
    return [f"{each['text']}, going by the geometry. The given numbers were kept." for each in found]


def specks_note(teeth: Collection[int]) -> str:
    return f"What was marked as {fdi.listed(teeth)} is far too small to be a tooth, and was dropped."


def _not_one_tooth_each(faults: list[Fault], names: Mapping[int, str]) -> BadInput:
    causes = [each["text"] + (f" ({together([names[t] for t in each['teeth']])})" if names else "") for each in faults]
    tooth, kind = faults[0]["teeth"][0], faults[0]["kind"]
    name = names.get(tooth, str(tooth))
    options: tuple[str | Option, ...] = ()
    if kind == whole_teeth.NO_TOOTH:
        options = " ", number_option(name, 0), " leaves it out, and ", number_option(name, tooth), " keeps it."
    elif kind == whole_teeth.SEVERAL:
        options = " If it is to move as one, like a bridge, confirm it with ", number_option(name, tooth), "."
    return BadInput(f"{'. '.join(causes)}. {REMEDIES[kind]}.", *options, faults=faults)


def _wrong_labels(faults: list[Fault]) -> BadInput:
    example = faults[0]["teeth"][0]
    return BadInput(
        f"{'. '.join(each['text'] for each in faults)}. Correct the labels. When a saved case is opened, ",
        number_option(str(example), example),
        " confirms a number.",
        faults=faults,
    )


def _require_solid(teeth: Mapping[int, Mesh]) -> None:
    """Files and labels are mended as they are read. A caller's own meshes cannot be: the plan must be for those."""
    if hollow := [
        tooth for tooth, mesh in teeth.items() if is_measurable(mesh) and outside_if_hollow(mesh) is not None
    ]:
        raise BadInput(
            f"The inner wall of the hollow {fdi.listed(hollow)} would be taken for the crown. "
            "Fill the cavity, or save the teeth as files and open those, which keeps only their outside.",
            faults=[fault("hollow", hollow, "the mesh is hollow")],
        )


def _require_tooth_sizes(teeth: Collection[int], samples: Mapping[int, np.ndarray]) -> None:
    girths = {tooth: units.girth(points) for tooth, points in samples.items()}
    typical = float(np.median(list(girths.values()) or [0]))
    if not units.GIRTHS_OF_TEETH_MM[0] < typical < units.GIRTHS_OF_TEETH_MM[1]:
        raise BadInput(f"The teeth are about {units.WIDTH_PER_GIRTH * typical:.3g} mm wide. Give scans in millimetres.")
    if odd := [tooth for tooth in teeth if not SMALLEST * typical < girths.get(tooth, 0) < LARGEST * typical]:
        raise BadInput(
            f"What is labelled as {fdi.listed(odd)} is far from a tooth's size. Correct the label.",
            faults=[fault("misnumbered", odd, "the label is far from a tooth's size")],
        )
