"""The bar across the back of a printed model, and the lettering on it."""

import hashlib
from functools import cache

import numpy as np
from manifold3d import CrossSection, Manifold
from PIL import Image, ImageDraw, ImageFont

from cuspid_shared.plan import Plan

BAR_MM = (2.4, 8.0)  # thick, deep
RAISED_MM = 0.7
LETTER_MM = 3.1  # from one letter to the next
PIXEL_MM = 0.045
CODE_LETTERS = "ACDEFHJKLNPRTUVXY34679"  # none that reads as another once printed


def case_code(plan: Plan) -> str:
    """Five letters from the meshes' hashes and the poses: they tell plans apart, and say nothing of the patient."""
    digest = hashlib.sha256()
    for tooth in sorted(plan.meshes):
        digest.update(plan.meshes[tooth].encode() + plan.poses[tooth].astype("<f8").tobytes())
    return "".join(CODE_LETTERS[byte % len(CODE_LETTERS)] for byte in digest.digest()[:5])


class LabelBar:
    """A bar that joins the two ends of the gum, with room for `letters` where no stage's gum hangs over them."""

    def __init__(self, gum: np.ndarray, ends: np.ndarray, letters: int) -> None:
        """`gum` (N, 2) is the gum seen from above at every stage, and `ends` (2, 2) lie inside it."""
        half = np.array([letters * LETTER_MM / 2 + 1, BAR_MM[1] / 2])
        self.centre = ends.mean(axis=0)
        beside = gum[np.abs(gum[:, 0] - self.centre[0]) < half[0], 1]
        self.centre[1] = max(self.centre[1], beside.max(initial=-np.inf) + half[1])
        plate = CrossSection.square(tuple(2 * half), center=True).translate(tuple(self.centre))
        feet = [CrossSection.circle(3.0, 24).translate(tuple(end)) for end in ends]
        self.bar = Manifold.extrude(CrossSection.batch_hull([plate, *feet]), BAR_MM[0] + 1).translate((0, 0, -1))

    def lettered(self, text: str) -> Manifold:
        """The bar, which starts 1 mm under z = 0 so that it is cut flush with the base. It reads from the front."""
        start = self.centre - (LETTER_MM * (len(text) - 1) / 2, 0)
        letters = [
            _letter(letter).translate((start[0] + LETTER_MM * place, start[1], BAR_MM[0] - RAISED_MM))
            for place, letter in enumerate(text)
            if letter != " "
        ]
        return sum(letters, self.bar)


@cache
def _letter(letter: str) -> Manifold:
    """One bold letter, centred, outlined from the pixels of the font that Pillow carries."""
    side = round(BAR_MM[1] / PIXEL_MM)
    image = Image.new("L", (side, side))
    font = ImageFont.load_default(5.2 / PIXEL_MM)
    ImageDraw.Draw(image).text((side / 2, side / 2), letter, 255, font, anchor="mm", stroke_width=3)
    rows, columns = np.nonzero(np.diff(np.asarray(image) > 127, axis=1))
    runs = [
        np.array([(left, -row - 1), (right, -row - 1), (right, -row), (left, -row)], float)
        for row, left, right in zip(rows[::2], columns[::2], columns[1::2], strict=True)
    ]
    outline = CrossSection(runs).simplify(1.2).translate((-side / 2, side / 2)).scale((0.8 * PIXEL_MM, PIXEL_MM))
    return Manifold.extrude(outline, 2 * RAISED_MM)
