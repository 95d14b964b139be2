"""What a user can choose about a video."""

from dataclasses import dataclass

from ..errors import BadInput

LAYOUTS = {
    "front": "The teeth from the front",
    "left": "The patient's left side",
    "right": "The patient's right side",
    "upper": "The biting surfaces of the upper jaw",
    "lower": "The biting surfaces of the lower jaw",
    "turntable": "One turn around the teeth while they move",
    "before-after": "The start beside the treatment",
    "sheet": "Right, front, left, upper and lower at once",
}
PRESETS = {
    "draft": "Quick, with Workbench",
    "presentation": "Soft light and shadows, with Cycles",
}
MAX_NAME_LETTERS = 60
HEIGHTS = 90, 2160
MAX_SECONDS = 120


@dataclass(frozen=True)
class VideoOptions:
    view: str = "front"
    preset: str = "draft"
    height: int = 720  # in pixels; the picture is 16:9
    seconds: float = 5.0  # that the treatment takes, about; the holds come on top
    name: str = ""  # the patient's, shown only when it is typed in

    def __post_init__(self) -> None:
        for what, value, choices in (("view", self.view, LAYOUTS), ("preset", self.preset, PRESETS)):
            if value not in choices:
                raise BadInput(f"There is no {what} '{value}'. Choose from {', '.join(choices)}.")
        if not HEIGHTS[0] <= self.height <= HEIGHTS[1]:
            raise BadInput(f"A picture cannot be {self.height} pixels high. Choose from {HEIGHTS[0]} to {HEIGHTS[1]}.")
        if not 0 < self.seconds <= MAX_SECONDS:
            raise BadInput(f"The treatment cannot play in {self.seconds} seconds. Choose up to {MAX_SECONDS}.")
        if len(self.name) > MAX_NAME_LETTERS:
            raise BadInput(f"The name does not fit the picture. Use up to {MAX_NAME_LETTERS} letters.")

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, both even, as H.264 demands."""
        return 2 * round(self.height * 8 / 9), 2 * round(self.height / 2)
