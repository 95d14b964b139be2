"""The composite blocks that give an aligner its grip."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np
from manifold3d import Manifold

from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Attachment

from .booleans import mesh_of

SUNK_MM = 1.0  # into the enamel, which curves away under the block's ends
DRAFT = 0.2  # the sides lean in, so that the aligner comes off
ROUNDING_MM = 0.25


def accepting(plan: Plan, teeth: Collection[int]) -> Plan:
    """The plan with the attachments of these teeth accepted, and no others."""
    suggested = {record["tooth"] for record in plan.attachments}
    if unknown := set(teeth) - suggested:
        choice = f"It suggests them for {fdi.listed(suggested)}" if suggested else "It suggests none"
        raise BadInput(f"The plan has no attachment for {fdi.listed(unknown)}. {choice}.")
    return replace(plan, attachments=[record | {"accepted": record["tooth"] in teeth} for record in plan.attachments])


def accepted_blocks(plan: Plan) -> list[tuple[int, Mesh]]:
    """Each accepted attachment's tooth, and its solid on that tooth's initial mesh."""
    return [(record["tooth"], _block(record)) for record in plan.attachments if record.get("accepted")]


def _block(record: Attachment) -> Mesh:
    place, size = np.array(record["place"], float), np.array(record["size_mm"], float)
    if not (rigid.is_rigid(place, tolerance=1e-4) and size.shape == (3,) and (size >= 0.5).all() and size.max() < 10):
        raise BadInput(f"The attachment of tooth {record['tooth']} needs a rigid place and sides of 0.5 to 10 mm.")
    width, thickness, height = size
    corners = [
        (x * (width / 2 - ROUNDING_MM - inset), out - ROUNDING_MM, z * (height / 2 - ROUNDING_MM - inset))
        for out, inset in ((2 * ROUNDING_MM - SUNK_MM, 0), (ROUNDING_MM, 0), (thickness, DRAFT * thickness))
        for x, z in product((-1, 1), repeat=2)
    ]
    ball = mesh_of(Manifold.sphere(ROUNDING_MM, 16)).vertices
    return mesh_of(Manifold.hull_points((np.array(corners)[:, None] + ball).reshape(-1, 3))).moved(place)
