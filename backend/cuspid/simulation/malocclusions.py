"""What is wrong at the start: each malocclusion changes the layouts of a well-aligned mouth."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import Arch

from .arches import Layout

MESIAL, BUCCAL, EXTRUSION, TORQUE, TIP, ROTATION = range(6)
NATURAL_SPREAD = np.array([0, 0.4, 0.3, 3.5, 3.0, 5.0])  # of any tooth's posture, in mm and degrees


@dataclass
class MouthLayouts:
    start: dict[Arch, Layout]
    target: dict[Arch, Layout]
    missing: set[int] = field(default_factory=set)  # their gaps are kept
    extracted: set[int] = field(default_factory=set)  # their gaps are closed

    def posture(self, tooth: int) -> np.ndarray:
        """The tooth's six movements away from its place at the start, to be changed in place."""
        return self.start[fdi.arch_of(tooth)].postures.setdefault(tooth, np.zeros(6))

    def teeth(self, *positions: int, arches: tuple[Arch, ...] = fdi.ARCHES) -> list[int]:
        return [tooth for arch in arches for tooth in self.start[arch].teeth if fdi.position(tooth) in positions]


def irregular(mouth: MouthLayouts, random: np.random.Generator) -> None:
    """What every untreated mouth has."""
    amount = random.uniform(0.4, 1.4)
    for layout in mouth.start.values():
        layout.width *= random.normal(0.985, 0.025)
        layout.midline_mm += random.normal(0, 0.6)
        layout.advance_mm += random.normal(0, 0.5)
        for tooth in layout.teeth:
            mouth.posture(tooth)[:] += random.normal(0, amount * NATURAL_SPREAD)
            layout.gaps_mm[tooth] = random.normal(0, 0.04) + random.exponential(0.2) * (random.random() < 0.2)


def crowding(mouth: MouthLayouts, random: np.random.Generator) -> None:
    """Front teeth turned and stepped in and out, so that the arch is shorter than its teeth."""
    for arch in _some_arches(random):
        severity = random.uniform(0.4, 1.4)
        mouth.start[arch].width -= 0.04 * severity
        mouth.start[arch].advance_mm -= random.uniform(0, 1) * severity
        for tooth in mouth.teeth(1, 2, 3, 4, 5, arches=(arch,)):
            usual = {1: 0.2, 2: -0.9, 3: 0.9, 4: 0, 5: -0.3}[fdi.position(tooth)]
            step_mm, turn_deg = random.normal([usual, 0], [1.1, 14]) * severity * (1 if fdi.is_front(tooth) else 0.6)
            mouth.posture(tooth)[[BUCCAL, TORQUE, ROTATION]] += step_mm, random.uniform(0, 3) * step_mm, turn_deg


def spacing(mouth: MouthLayouts, random: np.random.Generator) -> None:
    for arch in _some_arches(random):
        layout, gap_mm = mouth.start[arch], random.uniform(0.3, 1)
        layout.advance_mm += 1.5 * gap_mm
        for tooth in mouth.teeth(1, 2, 3, 4, arches=(arch,)):
            layout.gaps_mm[tooth] += random.uniform(0, 1.5) * gap_mm
            mouth.posture(tooth)[TORQUE] += 5 * gap_mm * fdi.is_front(tooth)


def rotations(mouth: MouthLayouts, random: np.random.Generator) -> None:
    for tooth in random.choice(mouth.teeth(1, 2, 3, 4, 5, 6), random.integers(2, 9), replace=False).tolist():
        most_deg = 25 if fdi.position(tooth) == 6 else 55
        mouth.posture(tooth)[ROTATION] = random.choice([-1, 1]) * random.uniform(15, most_deg)


def deep_bite(mouth: MouthLayouts, random: np.random.Generator) -> None:
    extrusion_mm = random.uniform(0.6, 1.8)
    mouth.start["upper"].advance_mm += extrusion_mm
    for tooth in mouth.teeth(1, 2, 3):
        mouth.posture(tooth)[EXTRUSION] += extrusion_mm * (0.5 if fdi.position(tooth) == 3 else 1)


def open_bite(mouth: MouthLayouts, random: np.random.Generator) -> None:
    intrusion_mm = random.uniform(1, 2.2)
    for tooth in mouth.teeth(1, 2, 3, 4):
        mouth.posture(tooth)[[EXTRUSION, TORQUE]] += np.array([-1, 2]) * intrusion_mm * (5 - fdi.position(tooth)) / 4


def crossbite(mouth: MouthLayouts, random: np.random.Generator) -> None:
    """An upper incisor behind the lower ones, or the upper back teeth of one side inside the lower."""
    left, positions = random.random() < 0.5, (int(random.integers(1, 3)),) if random.random() < 0.5 else (4, 5, 6)
    for tooth in mouth.teeth(*positions):
        if fdi.is_left(tooth) == left:
            mouth.posture(tooth)[BUCCAL] += random.uniform(0.8, 1.4) * (1 if fdi.is_lower(tooth) else -2.5)


def forward_molars(mouth: MouthLayouts, random: np.random.Generator) -> None:
    """The whole upper arch stands forward, and has to go back."""
    mouth.start["upper"].advance_mm += random.uniform(1, 3)


def extractions(mouth: MouthLayouts, random: np.random.Generator) -> None:
    """Two or four first premolars go, and the front teeth are drawn back as the back teeth come forward."""
    for arch in fdi.ARCHES[: random.integers(1, 3)]:
        gone = mouth.teeth(4, arches=(arch,))
        mouth.extracted.update(gone)
        mouth.target[arch].teeth = [tooth for tooth in mouth.target[arch].teeth if tooth not in gone]
        mouth.start[arch].advance_mm += random.uniform(2, 4)


def missing_teeth(mouth: MouthLayouts, random: np.random.Generator) -> None:
    """The gap has narrowed, and the tooth behind has tipped into it."""
    for tooth in random.choice(mouth.teeth(2, 5, 6), random.integers(1, 4), replace=False).tolist():
        mouth.missing.add(tooth)
        mouth.posture(tooth)[:] = 0
        mouth.posture(tooth + 1)[[MESIAL, TIP]] += random.uniform(0, 1.2), random.uniform(0, 12)


def _some_arches(random: np.random.Generator) -> tuple[Arch, ...]:
    return (("upper",), ("lower",), fdi.ARCHES, fdi.ARCHES)[random.integers(4)]


# Each malocclusion and its chance.
MALOCCLUSIONS: dict[str, tuple[Callable[[MouthLayouts, np.random.Generator], None], float]] = {
    "crowding": (crowding, 0.75),
    "spacing": (spacing, 0.1),
    "rotations": (rotations, 0.45),
    "deep-bite": (deep_bite, 0.15),
    "open-bite": (open_bite, 0.08),
    "crossbite": (crossbite, 0.15),
    "forward-molars": (forward_molars, 0.12),
    "extractions": (extractions, 0.1),
    "missing-teeth": (missing_teeth, 0.15),
}


def in_order(malocclusions: Iterable[str]) -> tuple[str, ...]:
    chosen = set(malocclusions)
    if unknown := chosen - set(MALOCCLUSIONS):
        raise BadInput(f"There is no malocclusion '{min(unknown)}'. Choose from {', '.join(MALOCCLUSIONS)}.")
    return tuple(name for name in MALOCCLUSIONS if name in chosen)
