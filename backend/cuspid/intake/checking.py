"""A case that was put together from labels, or corrected, meets the same checks as files do before it is used."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, fault

from .case import Case
from .meshes import units
from .meshes.bodies import all_but_specks
from .meshes.names import number_option
from .meshes.samples import sample
from .meshes.sorting import LARGEST, SMALLEST
from .numbering.contradictions import contradictions
from .recognition import kept_number_note


def with_checked_labels(case: Case, confirmed: Collection[int] = ()) -> Case:
    """The case, or `BadInput` if its labels are no such teeth. Doubts about `confirmed` numbers become notes."""
    if not case.unchecked:
        return case
    samples = {tooth: points for tooth, mesh in case.teeth.items() if (points := sample(mesh)) is not None}
    _require_tooth_sizes(case.teeth, samples)
    for tooth, mesh in case.teeth.items():
        all_but_specks(mesh, f"Tooth {tooth}")
    found = list(contradictions(samples))
    if faults := [each for each in found if not set(confirmed).issuperset(each["teeth"])]:
        example = faults[0]["teeth"][0]
        raise BadInput(
            f"{'. '.join(each['text'] for each in faults)}. Correct the labels. When a saved case is opened, ",
            number_option(str(example), example),
            " confirms a number.",
            faults=faults,
        )
    return replace(case, notes=(*case.notes, *map(kept_number_note, found)), unchecked=False)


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
