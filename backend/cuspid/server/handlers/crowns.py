"""Fitting crowns into gaps, and shaping them."""

from typing import Any

import numpy as np

from cuspid.analysis.findings import lost_pontics
from cuspid.crowns import shaping
from cuspid.crowns.fitting.fit import fit_crown
from cuspid.crowns.fitting.pontic import add_pontic
from cuspid.crowns.fitting.seating import Obstacle
from cuspid.crowns.shaping import Shape
from cuspid.geometry.solid import Solid
from cuspid.teeth import prepare
from cuspid.teeth.facing import faced_like
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Finding
from cuspid_shared.progress import part_of
from cuspid_shared.records import Record
from cuspid_shared.wire.messages import Upload

from ..request import Request
from ..uploads import model_path

__all__ = ["alike", "blended", "fit", "mesh", "pontics", "varied"]


def fit(
    request: Request,
    teeth: dict[int, Mesh],
    tooth: int,
    poses: dict[int, np.ndarray] | None,
    shape: Record | None,
    crowns: dict[int, Mesh],
    model: Upload | None,
    contact_mm: float,
    clearance_mm: float,
) -> dict[str, Any]:
    """A crown that stands still, clear of the other `crowns`."""
    others = [Obstacle(other, Solid(placed), np.eye(4)) for other, placed in crowns.items()]
    crown = fit_crown(
        prepare(teeth, request.workspace),
        tooth,
        poses,
        shape=_kept(shape),
        crowns=others,
        contact_mm=contact_mm,
        clearance_mm=clearance_mm,
        model=model_path(model),
        progress=request.progress,
    )
    return {"shape": crown.shape.to_record(), "mesh": crown.mesh, "pose": crown.pose, "notes": crown.notes}


def pontics(
    request: Request,
    plans: list[Plan],
    teeth: dict[int, Mesh],
    shapes: dict[int, Record | None],
    model: Upload | None,
    contact_mm: float,
    clearance_mm: float,
) -> list[dict[str, Any]]:
    """Each plan's `pontics` and `findings`, once a pontic has been fitted at each position of `shapes`."""
    prepared = faced_like(prepare(teeth, request.workspace), plans[0].frames, request.workspace)
    work = [(plan, tooth) for plan in plans for tooth in shapes]
    for done, (plan, tooth) in enumerate(work):
        add_pontic(
            plan,
            prepared,
            tooth,
            shape=_kept(shapes[tooth]),
            contact_mm=contact_mm,
            clearance_mm=clearance_mm,
            model=model_path(model),
            progress=part_of(request.progress, done / len(work), (done + 1) / len(work)),
        )
    return [{"pontics": plan.pontics, "findings": _findings(plan)} for plan in plans]


def mesh(request: Request, shape: Record, model: Upload | None) -> dict[str, Any]:
    return _with_mesh(Shape.from_record(shape), model)


def varied(request: Request, shape: Record, seed: int, model: Upload | None) -> dict[str, Any]:
    return _with_mesh(shaping.variation(Shape.from_record(shape), seed, model_path(model)), model)


def blended(request: Request, ends: list[Record], share: float, model: Upload | None) -> dict[str, Any]:
    first, last = map(Shape.from_record, ends)
    return _with_mesh(shaping.blend(first, last, share, model_path(model)), model)


def alike(request: Request, example: Mesh, source: int | None, tooth: int, model: Upload | None) -> dict[str, Any]:
    """The crown of `tooth` that is most like the example, which is tooth `source` if that is known."""
    return _with_mesh(shaping.like(example, tooth, model_path(model), source=source), model)


def _findings(plan: Plan) -> list[Finding]:
    return [*lost_pontics(plan), *(each for each in plan.findings if each["kind"] != "lost-pontic")]


def _kept(shape: Record | None) -> Shape | None:
    return Shape.from_record(shape) if shape else None


def _with_mesh(shape: Shape, model: Upload | None) -> dict[str, Any]:
    made = shaping.mesh_of(shape, model_path(model))
    return {"shape": shape.to_record(), "mesh": Mesh(made.vertices.astype(np.float32), made.faces)}
