"""Where each view lies in the picture."""

from dataclasses import dataclass, replace

from cuspid_shared.delivery.animation import Animation
from cuspid_shared.delivery.views import VIEWS, View, views_of

# Shares of the picture's height, from the bottom; the captions take the rest.
LOWEST, HIGHEST = 0.14, 0.92
SIDE = 0.03


@dataclass(frozen=True)
class Tile:
    """A rectangle, in shares of the picture from its bottom left."""

    view: View
    left: float = SIDE
    bottom: float = LOWEST
    width: float = 1 - 2 * SIDE
    height: float = HIGHEST - LOWEST
    title: str = ""
    frozen: bool = False  # at stage 0
    turning: bool = False

    def pixels(self, size: tuple[int, int]) -> tuple[int, int]:
        """Even, so that it lands on whole pixels."""
        return 2 * round(self.width * size[0] / 2), 2 * round(self.height * size[1] / 2)


def tiles_of(layout: str, animation: Animation) -> list[Tile]:
    match layout:
        case "turntable":
            return [Tile(replace(VIEWS["front"], above_deg=8), turning=True)]
        case "before-after":
            before, after = _row([VIEWS["front"]] * 2, 0.28, 0.5)
            return [replace(before, title="Before", frozen=True), replace(after, title="After")]
        case "sheet":
            views = views_of(animation)
            sides = [views.pop(name) for name in ("right", "front", "left")]
            return _row(sides, 0.6, 0.32) + _row(list(views.values()), 0.18, 0.36)
    return [Tile(VIEWS[layout])]


def _row(views: list[View], bottom: float, height: float) -> list[Tile]:
    """Side by side and centred; tall tiles are wider."""
    width = min((1 - 2 * SIDE) / len(views), height)
    left = (1 - width * len(views)) / 2
    return [
        Tile(view, left + place * width + 0.01, bottom, width - 0.02, height, view.title)
        for place, view in enumerate(views)
    ]
