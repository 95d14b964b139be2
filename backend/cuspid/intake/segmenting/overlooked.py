"""Teeth that a case's own labels leave in the gum. They would be missing from the models, and no aligner would seat."""

from dataclasses import replace

import numpy as np

from cuspid.geometry.compiled import small_matrices
from cuspid.geometry.parts import joined
from cuspid.segmentation.survey import TOOTH_SUPPORT, Glance
from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, fault
from cuspid_shared.fdi import Arch

from ..case import Case
from ..scan import GUM, Scan
from .doubts import FAINT_BELIEF, doubts
from .draft import Eye
from .naming import SURE, belief

IN_THE_GUM, PARTLY = 0.7, 0.2  # of a piece
SURE_CHANCE, CLEAR_GAIN = 0.95, 3.0


@small_matrices()
def with_overlooked_teeth(case: Case, eye: Eye) -> Case:
    """With each tooth that stands in a gum cut out of it and numbered. In a given target it stays where it is."""
    for arch in list(case.gums):
        teeth = fdi.along_arch(case.teeth, arch)
        if scan := case.scans.get(arch):
            whole = scan
        else:
            parts = {GUM: case.gums[arch], **{tooth: case.teeth[tooth] for tooth in teeth}}
            whole = Scan(joined(parts.values()), np.repeat(list(parts), [len(it.faces) for it in parts.values()]))
        if not _shows_tooth_in_gum(glance := eye.glance(whole.mesh), whole):
            continue
        found = _cut_out(whole, arch, glance, eye)
        if new := sorted(found.differs_in(whole) - {GUM}):
            if not scan and (partial := set(new) & set(teeth)):
                raise BadInput(
                    f"Part of {fdi.listed(partial)} lies in the gum's mesh. Give each tooth's whole crown as its mesh.",
                    faults=[fault("tooth-in-gum", partial, "part of it lies in the gum")],
                )
            if not scan:  # the gum's triangles come first, and are all that has been labelled here
                found = replace(found, mesh=case.gums[arch], labels=found.labels[: len(case.gums[arch].faces)])
            note = f"What the labels took for gum holds all or part of {fdi.listed(new)}, which Cuspid has cut out."
            case = replace(case.with_scan(arch, found), unchecked=case.unchecked, notes=(*case.notes, note))
            case = replace(case, target=case.target and dict.fromkeys(new, np.eye(4)) | case.target)
    return case


def _shows_tooth_in_gum(glance: Glance, scan: Scan) -> bool:
    reading, count = glance.reading, 1 + len(glance.peaks.support)
    chosen, on_gum = glance.peaks.chosen_by(reading.votes), scan.labels[reading.view.faces[reading.voters]] == GUM
    chances = reading.votes.chances
    surely, of_gum, of_all = (
        np.bincount(chosen, chances * it, count)[1:] for it in (on_gum & (chances > SURE_CHANCE), on_gum, 1)
    )
    is_in_gum = (of_gum > IN_THE_GUM * of_all) | (surely > PARTLY * of_all)
    return bool(np.any(is_in_gum & (glance.peaks.support > TOOTH_SUPPORT)))


def _cut_out(scan: Scan, arch: Arch, glance: Glance, eye: Eye) -> Scan:
    draft = eye.draft(scan.mesh, glance)
    patches, is_free = draft.found.patches, ~draft.patches_of(scan.labels != GUM)
    in_gum = [it for it in draft.pieces if patches.areas @ (it.chosen & is_free) > IN_THE_GUM * it.area_mm2]
    in_gum = [it for it in in_gum if belief(it) > FAINT_BELIEF]  # a person's labels get the benefit of a doubt
    pieces = [*(draft.piece_of(scan.labels == tooth) for tooth in scan.teeth), *in_gum]
    named = draft.namer.named(pieces, arch, {index: (tooth, SURE) for index, tooth in enumerate(scan.teeth)})
    labels = scan.labels.copy()
    for index, piece in enumerate(in_gum, start=len(scan.teeth)):
        if (number := named.numbers.get(index)) and number not in scan.teeth:
            labels[piece.chosen[patches.of_faces] & (scan.labels == GUM)] = number
        elif belief(piece) > 2 * FAINT_BELIEF:
            beside = min(scan.teeth, key=lambda it: np.linalg.norm(pieces[scan.teeth.index(it)].centre - piece.centre))
            raise BadInput(
                f"A tooth stands in the gum beside tooth {beside}, and no number is free for it. Label it, and number "
                "its neighbours again.",
                faults=[fault("tooth-in-gum", [beside], "a tooth stands in the gum beside it")],
            )
    for piece in draft.pieces:  # a label that covers only part of its tooth
        faces = piece.chosen[patches.of_faces]
        own = [tooth for tooth in scan.teeth if faces[scan.labels == tooth].mean() > IN_THE_GUM]
        if len(own) == 1 and patches.areas @ (piece.chosen & is_free) > PARTLY * piece.area_mm2:
            whole, labelled = (draft.namer.least_cost(it, named) for it in (piece, pieces[scan.teeth.index(own[0])]))
            if whole < labelled - CLEAR_GAIN:
                labels[faces & (labels == GUM)] = own[0]
    reasons = {tooth: why for tooth, why in doubts(draft.found, pieces, named).items() if tooth in labels}
    return replace(scan, labels=labels, unsure=tuple(reasons.keys() - set(scan.teeth)), reasons=reasons)
