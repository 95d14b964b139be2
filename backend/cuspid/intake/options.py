"""The options that settle what files leave open."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, cast

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, Option
from cuspid_shared.notation import NOTATIONS, Notation

from .meshes.names import answers_to
from .meshes.units import UNITS

LEFT_OUT = 0  # the number that leaves a mesh out


@dataclass(frozen=True)
class Options:
    notation: Notation | Literal["none"] | None
    mm_per_unit: float | None
    numbers: Mapping[str, int]
    jaw: fdi.Arch | None

    @classmethod
    def checked(
        cls,
        notation: str | None = None,
        units: str | float | None = None,
        numbers: Mapping[str, int] | None = None,
        jaw: str | None = None,
    ) -> "Options":
        return cls(
            cast(Notation | None, _one_of(notation, (*NOTATIONS, "none"), "notation")),
            None if units is None else _mm_per_unit(units),
            {name: tooth if tooth == LEFT_OUT else fdi.checked(tooth) for name, tooth in (numbers or {}).items()},
            cast(fdi.Arch | None, _one_of(jaw, fdi.ARCHES, "jaw")),
        )

    @property
    def left_out(self) -> list[str]:
        return [name for name, tooth in self.numbers.items() if tooth == LEFT_OUT]

    def numbers_for(self, names: Collection[str], *, must_match: bool) -> dict[str, int]:
        """The corrections by the meshes' whole names."""
        found: dict[str, int] = {}
        for given, tooth in self.numbers.items():
            meant = [given] if given in names else [name for name in names if answers_to(name, given)]
            if must_match and tooth != LEFT_OUT and len(meant) != 1:
                raise BadInput(
                    Option("numbers", {given: tooth}),
                    f" names {'several meshes' if meant else 'no mesh'}. "
                    f"Give one whole name, such as '{next(iter(meant or names), given)}'.",
                )
            found |= dict.fromkeys(meant, tooth)
        return found


def _one_of(value: str | None, choices: tuple[str, ...], option: str) -> str | None:
    if value is not None and value.lower() not in choices:
        raise BadInput(Option(option), f" cannot be '{value}'. Choose {', '.join(choices[:-1])} or {choices[-1]}.")
    return value and value.lower()


def _mm_per_unit(units: str | float) -> float:
    for symbol, (mm, plural) in UNITS.items():
        if str(units).lower().replace("meter", "metre") in (symbol, plural, plural.removesuffix("s"), plural[:-2]):
            return mm
    try:
        if 0 < (mm := float(units)) < math.inf:
            return mm
    except ValueError:
        pass
    raise BadInput(
        Option("units"), f" cannot be '{units}'. Choose {', '.join(UNITS)}, or give the unit's length in millimetres."
    )
