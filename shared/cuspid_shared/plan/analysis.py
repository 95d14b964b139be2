"""The measurements in `Plan.analysis`, as they are shown to people. docs/setup.md defines each."""

from typing import Any

# In the order of display. A measurement that the teeth at hand do not allow is left out of the analysis.
LABELS = {
    "little_index_mm": "Little's index",
    "upper_irregularity_mm": "Upper irregularity",
    "upper_crowding_mm": "Upper crowding",
    "lower_crowding_mm": "Lower crowding",
    "upper_spacing_mm": "Upper spacing",
    "lower_spacing_mm": "Lower spacing",
    "bolton_anterior_percent": "Bolton ratio, 6 teeth",
    "bolton_overall_percent": "Bolton ratio, 12 teeth",
    "upper_canine_width_mm": "Upper canine width",
    "lower_canine_width_mm": "Lower canine width",
    "upper_molar_width_mm": "Upper molar width",
    "lower_molar_width_mm": "Lower molar width",
    "overjet_mm": "Overjet",
    "overbite_mm": "Overbite",
    "midline_shift_mm": "Midline shift",
    "right_molar_class": "Molar class, right",
    "left_molar_class": "Molar class, left",
    "crossbite_teeth": "Crossbite",
    "open_bite_teeth": "Back teeth out of contact",
}
_UNITS = {"mm": " mm", "percent": "%"}


def shown(key: str, value: Any) -> str:
    """One measurement as text, with its unit; a dash for one that was not taken."""
    if value is None:
        return "–"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, str):
        return value
    return f"{round(value, 1) + 0.0:.1f}{_UNITS[key.rpartition('_')[2]]}"


def table(*analyses: dict[str, Any]) -> list[tuple[str, ...]]:
    """A row for each measurement taken: its label, then its text in each analysis (before and after, say)."""
    return [
        (label, *(shown(key, analysis.get(key)) for analysis in analyses))
        for key, label in LABELS.items()
        if any(key in analysis for analysis in analyses)
    ]
