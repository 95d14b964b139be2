"""Loss curves, as a table and as a picture."""

import csv
import math
from pathlib import Path

from PIL import Image, ImageDraw

from cuspid_shared.files import staged

History = list[dict[str, float]]  # rows of `step`, `seconds` and each loss's mean since the row before
PANEL = (360, 220)
MARGIN = 50


def write_curves(history: History, folder: Path) -> None:
    """Write `losses.csv`, and `losses.png` with one panel a loss."""
    columns = list(dict.fromkeys(name for row in history for name in row))
    with staged(folder) as scratch:
        with (scratch / "losses.csv").open("w", newline="", encoding="utf-8") as file:
            table = csv.DictWriter(file, columns)
            table.writeheader()
            table.writerows(history)
        losses = [name for name in columns if name not in ("step", "seconds")]
        picture = Image.new("RGB", (PANEL[0] * min(len(losses), 3), PANEL[1] * math.ceil(len(losses) / 3)), "white")
        for index, name in enumerate(losses):
            points = [(row["step"], row[name]) for row in history if name in row]
            picture.paste(_panel(name, points), (PANEL[0] * (index % 3), PANEL[1] * (index // 3)))
        picture.save(scratch / "losses.png")


def _panel(name: str, points: list[tuple[float, float]]) -> Image.Image:
    steps, values = zip(*points, strict=True)
    logarithmic = min(values) > 0
    heights = [math.log(value) for value in values] if logarithmic else values
    low, span = min(heights), max(heights) - min(heights) or 1
    left, top, right, bottom = MARGIN, 24, PANEL[0] - 12, PANEL[1] - 24
    panel = Image.new("RGB", PANEL, "white")
    pen = ImageDraw.Draw(panel)
    pen.rectangle((left, top, right, bottom), outline="lightgray")
    line = [
        (left + (right - left) * step / steps[-1], bottom - (bottom - top) * (height - low) / span)
        for step, height in zip(steps, heights, strict=True)
    ]
    pen.line(line, "steelblue", width=2)
    pen.text((left, 8), f"{name}: {values[-1]:.4g}" + " (log scale)" * logarithmic, "black")
    pen.text((4, top), f"{max(values):.3g}", "black")
    pen.text((4, bottom - 10), f"{min(values):.3g}", "black")
    pen.text((right - 70, bottom + 6), f"step {steps[-1]:.0f}", "black")
    return panel
