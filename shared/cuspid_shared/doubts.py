"""How a segmented scan is shown: its teeth's colours, and why a person should look at some."""

from collections.abc import Iterable, Mapping

from . import fdi

REASONS = {
    "missed": "seems to be there, but was not found",
    "hole": "the scan has a hole where it would stand",
    "beside": "something beside it looks like a tooth",
    "faint": "may be gum",
    "merged": "may be two teeth",
    "shape": "the shape is odd for that number",
    "margin": "the margin is unclear",
    "edge": "the scan ends here, perhaps through a tooth",
    "number": "the number is in doubt",
    "jaw": "may be of the other jaw",
}
TOOTH_COLOURS = ((0.9, 0.8, 0.42), (0.38, 0.62, 0.9), (0.48, 0.8, 0.48), (0.86, 0.86, 0.82), (0.62, 0.5, 0.88))
UNSURE_COLOUR, GUM_COLOUR = (0.95, 0.1, 0.04), (0.66, 0.34, 0.34)
UNSTATED = "marked for a second look"


def doubts_in_words(unsure: Iterable[int], reasons: Mapping[int, str]) -> list[tuple[list[int], str]]:
    """For each reason, its teeth and a clause: 'teeth 17 and 27 (the margin is unclear)'."""
    teeth: dict[str, list[int]] = {}
    for tooth in unsure:
        teeth.setdefault(REASONS.get(reasons.get(tooth, ""), UNSTATED), []).append(tooth)
    return [(own, f"{fdi.listed(own)} ({reason})") for reason, own in teeth.items()]


def colour_of(tooth: int, is_unsure: bool = False) -> tuple[float, float, float]:
    """Linear, and unlike the neighbours', so that a wrong margin shows. Only an unsure tooth is red."""
    return UNSURE_COLOUR if is_unsure else TOOTH_COLOURS[fdi.slot(tooth) % len(TOOTH_COLOURS)]
