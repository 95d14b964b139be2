"""FDI tooth numbers: the quadrant (1 to 4, or 5 to 8 for milk teeth), then the position from the midline."""

from collections.abc import Iterable
from typing import Literal

from .errors import BadInput

Arch = Literal["upper", "lower"]
ARCHES: tuple[Arch, Arch] = ("upper", "lower")
PERMANENT = tuple(10 * quadrant + place for quadrant in range(1, 5) for place in range(1, 9))
MILK = tuple(10 * quadrant + place for quadrant in range(5, 9) for place in range(1, 6))


def checked(fdi: int) -> int:
    if fdi not in PERMANENT and fdi not in MILK:
        raise BadInput(f"{fdi} is not an FDI tooth number. Use a quadrant and a position, such as 11 or 36.")
    return fdi


def quadrant(fdi: int) -> int:
    """1 upper right, 2 upper left, 3 lower left, 4 lower right, for milk teeth too."""
    return (fdi // 10 - 1) % 4 + 1


def position(fdi: int) -> int:
    return fdi % 10


def is_milk(fdi: int) -> bool:
    return fdi > 50


def is_lower(fdi: int) -> bool:
    return quadrant(fdi) > 2


def is_left(fdi: int) -> bool:
    return quadrant(fdi) in (2, 3)


def is_front(fdi: int) -> bool:
    """Incisors and canines."""
    return position(fdi) <= 3


def arch_of(fdi: int) -> Arch:
    return "lower" if is_lower(fdi) else "upper"


def mirrored(fdi: int) -> int:
    """The same tooth on the other side."""
    return fdi + (10 if quadrant(fdi) in (1, 3) else -10)


def mesial_sign(fdi: int) -> int:
    """+1 where the x axis of the tooth's frame points toward the midline, -1 where it points away."""
    return 1 if quadrant(fdi) in (1, 3) else -1


def slot(fdi: int) -> int:
    """The tooth's place along its arch, from 0 at the back right to 15 at the back left."""
    return 7 + position(fdi) if is_left(fdi) else 8 - position(fdi)


def along_arch(teeth: Iterable[int], arch: Arch) -> list[int]:
    """The teeth of one arch, from the patient's right to their left."""
    own = (fdi for fdi in teeth if arch_of(fdi) == arch)
    return sorted(own, key=lambda fdi: (slot(fdi), fdi))


def listed(teeth: Iterable[int]) -> str:
    """For messages: 'tooth 11', 'teeth 11 and 21', 'teeth 11, 12 and 21'."""
    *others, last = map(str, sorted(teeth))
    return f"teeth {', '.join(others)} and {last}" if others else f"tooth {last}"
