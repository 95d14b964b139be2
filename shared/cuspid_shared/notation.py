"""A tooth's label in FDI, Universal and Palmer notation, and its name in words."""

from typing import Literal

from . import fdi

Notation = Literal["fdi", "universal", "palmer"]
NOTATIONS: tuple[Notation, ...] = ("fdi", "universal", "palmer")

_PERMANENT_KINDS = (
    "central incisor",
    "lateral incisor",
    "canine",
    "first premolar",
    "second premolar",
    "first molar",
    "second molar",
    "third molar",
)
_MILK_KINDS = ("central incisor", "lateral incisor", "canine", "first molar", "second molar")


def label(tooth: int, notation: Notation = "fdi") -> str:
    """Tooth 26 is '26', '14' or 'UL6'; milk tooth 65 is '65', 'J' or 'ULE'."""
    quadrant, position = fdi.quadrant(tooth), fdi.position(tooth)
    if notation == "palmer":
        return ("UR", "UL", "LL", "LR")[quadrant - 1] + ("ABCDE"[position - 1] if fdi.is_milk(tooth) else str(position))
    if notation == "universal":
        # One count round the mouth, from the back of the upper right to the back of the lower right.
        a_quadrant = 5 if fdi.is_milk(tooth) else 8
        count = a_quadrant * (quadrant - 1) + (position if quadrant % 2 == 0 else a_quadrant + 1 - position)
        return chr(ord("A") + count - 1) if fdi.is_milk(tooth) else str(count)
    return str(tooth)


_TEETH = {notation: {label(t, notation): t for t in fdi.PERMANENT + fdi.MILK} for notation in NOTATIONS}


def tooth_of(text: str, notation: Notation) -> int | None:
    """The FDI number that a label stands for, or None where the notation has no such label."""
    return _TEETH[notation].get(text.upper())


def in_words(tooth: int) -> str:
    """'upper left first molar', or 'upper left milk first molar'."""
    position = fdi.position(tooth) - 1
    kind = f"milk {_MILK_KINDS[position]}" if fdi.is_milk(tooth) else _PERMANENT_KINDS[position]
    return f"{fdi.arch_of(tooth)} {'left' if fdi.is_left(tooth) else 'right'} {kind}"
