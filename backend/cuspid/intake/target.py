"""Each tooth's motion to its target, from a second set of meshes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cuspid.files.size_checks import require_mesh_count, require_sound
from cuspid.geometry.registration import CONVINCING_MM, Registration, by_correspondence, by_surface
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, fault
from cuspid_shared.mesh import Mesh, require_within_limits

from .meshes import units
from .meshes.bodies import without_specks
from .meshes.names import number_option
from .meshes.sorting import Sorted, sort_meshes, with_arches_split
from .numbering.identify import Identity, identify, require_teeth_of_one_size
from .options import LEFT_OUT, Options

SAME_TOOTH_MM = 0.07
Motions = dict[int, np.ndarray]


def find_motions(
    start: Mapping[str, Mesh],
    identity: Identity,
    teeth: Mapping[int, Mesh],
    target: Mapping[str, Mesh],
    options: Options,
) -> tuple[Motions, list[str]]:
    """Motions by tooth, and notes. `start` holds the meshes as they came; `teeth` has them clean, in millimetres."""
    require_mesh_count(len(target))
    given = options.numbers_for(target, must_match=False)
    target = with_arches_split({name: mesh for name, mesh in target.items() if given.get(name) != LEFT_OUT}, given)
    matched, motions = _same_triangles(start, identity, target)
    if motions and len(matched) == len(target):
        return motions, []
    try:
        found = sort_meshes(target, given)
        namesakes = {name: tooth for name, tooth in identity.numbers.items() if name in target and identity.notation}
        own = _identify(found, given | namesakes | matched, identity, options)
        require_teeth_of_one_size(found, own, given | namesakes)
        require_within_limits({name: len(target[name].faces) for name in own.numbers})
    except BadInput as error:
        raise error.after("In the target: ") from error

    notes = [f"The target was read in {units.described(own.mm_per_unit)}."] * (own.mm_per_unit != identity.mm_per_unit)
    is_guess = identity.notation is None or own.notation is None
    residuals, rotation = {}, np.eye(3)
    for name, tooth in own.numbers.items():
        if name in matched:
            continue
        end = without_specks(units.scaled(target[name], own.mm_per_unit), f"The target's {name}")
        free = {other: mesh for other, mesh in teeth.items() if other not in motions}
        if not is_guess and tooth not in free:
            problem = "is there twice" if tooth in teeth else "is not among the initial teeth"
            raise BadInput(
                f"Tooth {tooth} of the target ({name}) {problem}. Remove it, or give ", number_option(name, 0), "."
            )
        partner, registration = _partner(end, tooth, free, rotation, is_guess)
        if registration is None or (partner != tooth and not is_guess):
            what = f"the mesh of tooth {partner}" if registration else "another shape"
            raise BadInput(
                f"The target of tooth {tooth} ({name}) is not the same tooth: it is {what}. "
                "Give this patient's own tooth, moved, at the same scale and not mirrored.",
                faults=[fault("other-target", [tooth], "its target is another shape")],
            )
        motions[partner], rotation = registration.motion, registration.motion[:3, :3]
        if registration.residual_mm is not None:
            residuals[partner] = registration.residual_mm
    if residuals:
        worst = max(residuals, key=residuals.__getitem__)
        notes.append(
            f"The target has other meshes of {fdi.listed(residuals)}, which were registered rigidly. The residual is "
            f"{np.mean(list(residuals.values())):.3f} mm on average, and {residuals[worst]:.3f} mm at most, on {worst}."
        )
    return motions, notes


def _same_triangles(
    start: Mapping[str, Mesh], identity: Identity, target: Mapping[str, Mesh]
) -> tuple[dict[str, int], Motions]:
    """The target's meshes that are initial ones moved: their namesakes, or any where names say nothing."""
    matched: dict[str, int] = {}
    motions: Motions = {}
    for name, mesh in target.items():
        if name in identity.numbers:
            require_sound(mesh, f"The target of tooth {identity.numbers[name]} ({name})")
        for partner in [name] if identity.notation else sorted(identity.numbers, key=name.__ne__):
            tooth = identity.numbers.get(partner)
            if tooth is None or tooth in motions or mesh.flaw:
                continue
            if (motion := by_correspondence(start[partner], mesh, identity.mm_per_unit)) is not None:
                matched[name], motions[tooth] = tooth, motion
                break
    return matched, motions


def _identify(found: Sorted, known: Mapping[str, int], initial: Identity, options: Options) -> Identity:
    """What the target leaves open by itself, the initial teeth's notation and unit settle."""
    try:
        return identify(found, known, options)
    except BadInput:
        if options.notation or not initial.notation:
            raise
        return identify(found, known, replace(options, notation=initial.notation, mm_per_unit=initial.mm_per_unit))


def _partner(
    end: Mesh, tooth: int, free: Mapping[int, Mesh], rotation: np.ndarray, is_guess: bool
) -> tuple[int, Registration | None]:
    """The initial tooth that the mesh is, trying `tooth` first and then those that could be taken for it."""
    for other in sorted(free, key=tooth.__ne__):
        if (motion := by_correspondence(free[other], end)) is not None:
            if other == tooth or is_guess or tooth not in free:
                return other, Registration(motion)
            own = by_surface(free[tooth], end, rotation)  # twins, as in a mirrored model, are no mistake
            return (tooth, own) if own.mismatch_mm < CONVINCING_MM / 3 else (other, Registration(motion))
    alike = [other for other in (tooth, tooth + 1, tooth - 1, fdi.mirrored(tooth)) if other in free]
    fits: dict[int, Registration] = {}
    for other in alike:
        fits[other] = by_surface(free[other], end, rotation)
        if fits[other].mismatch_mm < CONVINCING_MM:
            break
    best = min(fits, key=lambda other: fits[other].mismatch_mm * (0.7 if other == tooth else 1), default=tooth)
    return best, fits[best] if fits and fits[best].mismatch_mm < SAME_TOOTH_MM else None
