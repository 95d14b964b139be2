"""A crown as a few editable numbers. Everything here is quick enough to follow a slider."""

from dataclasses import dataclass, field, replace

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.records import Record

from .model.crown_model import LEEWAY, CrownModel, crown_model, within
from .model.library import ModelPath
from .model.network import LATENTS

FORMAT = 1
SIZES_MM = (0.5, 30.0)
LARGEST_CODE = 10.0
VARIATION = 0.6  # how much of a variation is new; the rest keeps the likeness to the crown that it came from


@dataclass(frozen=True, eq=False)
class Shape:
    tooth: int
    code: np.ndarray  # (16,) in standard deviations, the strongest direction first
    size_mm: np.ndarray  # (3,) width, depth and height: the extents along x, y and z of the tooth's frame
    generator: str = ""  # the hash of the generator that gives the code its meaning

    def __post_init__(self) -> None:
        fdi.checked(self.tooth)
        if np.shape(self.code) != (LATENTS,) or not (np.abs(self.code) <= LARGEST_CODE).all():
            raise BadInput(f"A crown's code must be {LATENTS} numbers within ±{LARGEST_CODE:g}. Reset its sliders.")
        low, high = SIZES_MM
        if np.shape(self.size_mm) != (3,) or not ((self.size_mm >= low) & (self.size_mm <= high)).all():
            raise BadInput(f"A crown's width, depth and height must each be {low:g} to {high:g} mm. Change them.")

    def to_record(self) -> Record:
        numbers = {"code": self.code.tolist(), "size_mm": self.size_mm.tolist()}
        return {"format": FORMAT, "tooth": self.tooth, **numbers, "generator": self.generator}

    @classmethod
    def from_record(cls, record: Record) -> "Shape":
        try:
            if record.get("format", FORMAT) != FORMAT:
                raise BadInput(
                    f"The crown has format {record['format']}, and this Cuspid reads {FORMAT}. Update Cuspid."
                )
            code, size_mm = np.array(record["code"], float), np.array(record["size_mm"], float)
            return cls(int(record["tooth"]), code, size_mm, str(record.get("generator", "")))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise BadInput(f"The crown's code is damaged ({error!r}). Add the crown again.") from error


@dataclass(frozen=True, eq=False)
class Crown:
    shape: Shape
    mesh: Mesh  # in the tooth's frame
    pose: np.ndarray  # (4, 4), from there into the case
    depths_mm: dict[int, float] = field(default_factory=dict)  # into each tooth near it, negative for a gap
    notes: tuple[str, ...] = ()


def shape_of(tooth: int, code: np.ndarray, scale: np.ndarray | float = 1.0, model: ModelPath = None) -> Shape:
    """The crown of a code, stretched by `scale` along the tooth's axes."""
    crowns, code = crown_model(tooth, model), code.clip(-LARGEST_CODE, LARGEST_CODE)
    size_mm = scale * _extents(sound_crown(crowns, code))
    return Shape(tooth, code, size_mm.clip(*SIZES_MM), crowns.generator.hash)


def scale_of(shape: Shape, model: ModelPath = None) -> np.ndarray:
    """The inverse of `shape_of`."""
    return shape.size_mm / _extents(_decoded(shape, model))


def mesh_of(shape: Shape, model: ModelPath = None) -> Mesh:
    """In the tooth's frame. The size holds whatever the code, so a fitted crown keeps to its gap as it is reshaped."""
    vertices = _decoded(shape, model)
    return Mesh(vertices * (shape.size_mm / _extents(vertices)), crown_model(shape.tooth, model).faces)


def variation(shape: Shape, seed: int, model: ModelPath = None) -> Shape:
    """Another crown of the same size. Varying again and again wanders over all likely crowns."""
    drawn = np.random.default_rng(seed).standard_normal(LATENTS)
    code = (np.sqrt(1 - VARIATION) * shape.code + np.sqrt(VARIATION) * drawn).clip(-3, 3)
    return replace(shape, code=within(code[None], crown_model(shape.tooth, model).generator.limits)[0])


def blend(a: Shape, b: Shape, share: float, model: ModelPath = None) -> Shape:
    """From `a` at 0 to `b` at 1, as `a`'s tooth. Another kind of tooth lends what `a`'s generator can make of it."""
    if b.generator != a.generator:
        b = like(mesh_of(b, model), a.tooth, model, source=b.tooth)
    return replace(a, code=a.code + share * (b.code - a.code), size_mm=a.size_mm + share * (b.size_mm - a.size_mm))


def like(mesh: Mesh, tooth: int, model: ModelPath = None, *, source: int | None = None) -> Shape:
    """The crown of `tooth` that is most like a mesh lying anywhere, which is tooth `source` if that is known.

    A tooth of the other side counts as its mirror image; without `source`, whichever of the two fits better.
    """
    from .model.encode import fit_to_mesh  # slow to import, and not needed by the sliders

    sides = [tooth, fdi.mirrored(tooth)]
    if source is not None:
        sides = [side for side in sides if fdi.mesial_sign(side) == fdi.mesial_sign(source)]
    best = min((fit_to_mesh(mesh, crown_model(side, model, coarse=True)) for side in sides), key=lambda fit: fit.cost)
    return shape_of(tooth, best.code, best.scale, model)


def sound_crown(crowns: CrownModel, code: np.ndarray) -> np.ndarray:
    """The vertices of a code, which stop following it where the crown would pass through itself."""
    return crowns.decode(within(code[None], crowns.generator.limits / LEEWAY))[0]


def _decoded(shape: Shape, model: ModelPath) -> np.ndarray:
    crowns = crown_model(shape.tooth, model)
    if shape.generator not in ("", crowns.generator.hash):
        raise BadInput(
            f"The crown of tooth {shape.tooth} was made by another crown model. Choose that model, or take the crown "
            "over with Like This Tooth."
        )
    return sound_crown(crowns, shape.code)


def _extents(vertices: np.ndarray) -> np.ndarray:
    return np.ptp(np.ascontiguousarray(vertices.T, float), axis=1)
