"""Parting the teeth from the gum and from each other, by cuts that weigh the evidence against the creases."""

import numpy as np

from .evidence import Evidence
from .patches import Patches

PER_LOGIT, PER_SHARE = 0.2, 1.5  # millimetres of flat border that a square millimetre is worth
SETTLED_LOGIT, SETTLED_SHARE = 4.5, 0.97
UNSEEN = -0.01  # what no view sees is gum, unless teeth enclose it
LARGEST_HOLE_MM2, SMALLEST_TOOTH_MM2 = 25.0, 5.0


def tooth_or_gum(patches: Patches, evidence: Evidence, near: np.ndarray) -> np.ndarray:
    """Which patches (P,) are tooth, of those that are `near` one."""
    wishes = np.where(near, PER_LOGIT * evidence.logits * evidence.seen.clip(max=1) + UNSEEN, -1)
    return patches.cut(wishes, patches.grown(near & (np.abs(evidence.logits) < SETTLED_LOGIT)) & near)


def shared_out(patches: Patches, evidence: Evidence, is_tooth: np.ndarray) -> np.ndarray:
    """Each patch's peak, counted from 1, or 0. The better supported peaks choose first."""
    pieces = np.zeros(len(is_tooth), int)
    trust = evidence.seen.clip(max=1) * PER_SHARE
    settled = (evidence.shares.max(1) > SETTLED_SHARE) & is_tooth
    free = patches.grown(is_tooth & ~settled)
    for peak in range(1, evidence.shares.shape[1]):
        own, rivals = evidence.shares[:, peak], evidence.shares[:, peak + 1 :].sum(1)
        near = _within(patches, (own > 0.3) & is_tooth, 3.0)
        wishes = np.where(near, trust * (own - rivals) + 0.01, -1)
        pieces[patches.cut(wishes, free & near, is_tooth & (pieces == 0))] = peak
    return tidied(patches, pieces)


def tidied(patches: Patches, pieces: np.ndarray) -> np.ndarray:
    """Each piece as one stretch without holes. A stray stretch goes to the neighbour with the longest border."""
    for _ in range(3):
        island = patches.islands(pieces)
        areas, label = np.bincount(island, patches.areas), pieces[np.unique(island, return_index=True)[1]]
        largest = np.zeros(pieces.max() + 1)
        np.maximum.at(largest, label, areas)
        is_stray = np.where(
            label == 0, areas < LARGEST_HOLE_MM2, areas < np.maximum(largest[label], SMALLEST_TOOTH_MM2)
        )
        borders = np.zeros((len(areas), len(largest)))
        for own, other in (patches.links.T, patches.links.T[::-1]):
            crossing = is_stray[island[own]] & (pieces[own] != pieces[other])
            np.add.at(borders, (island[own[crossing]], pieces[other[crossing]]), patches.lengths[crossing])
        # A papilla that reaches into a contact is an island too, but it lies between two teeth.
        is_stray &= (label > 0) | (borders.max(1) > 0.9 * borders.sum(1))
        is_stray &= (borders.max(1) > 0) | (areas < 0.15 * largest[label]) | (areas < SMALLEST_TOOTH_MM2)
        if not is_stray.any():
            break
        pieces = np.where(is_stray, borders.argmax(1), label)[island]
    return pieces


def _within(patches: Patches, chosen: np.ndarray, mm: float) -> np.ndarray:
    """The patches in a box round the chosen ones."""
    if not chosen.any():
        return chosen
    low, high = patches.centres[chosen].min(0) - mm, patches.centres[chosen].max(0) + mm
    return ((low < patches.centres) & (patches.centres < high)).all(1)
