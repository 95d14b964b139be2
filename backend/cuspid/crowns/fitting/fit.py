"""A crown for a gap in a patient's mouth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cuspid.analysis.jaw_relation import jaw_relation
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.fdi import slot
from cuspid_shared.mesh import Mesh
from cuspid_shared.progress import Progress, silent

from ..model.crown_model import crown_model
from ..model.library import ModelPath
from ..shaping import Crown, Shape, mesh_of, scale_of, shape_of, sound_crown
from .gap import NARROWEST, WIDEST, Gap, gap_of, resized, room
from .prior import CrownPrior, crown_priors
from .seating import Body, Obstacle, Seated, seat

CONTACT_MM, CLEARANCE_MM = 0.02, 0.15
CONTACTS_MM, CLEARANCES_MM = (-1.0, 0.5), (-0.5, 3.0)
SLACK_MM = 0.02  # by which a seated crown may miss what was asked
NEAR_MM = 20.0  # between centres: teeth further away cannot meet
KEPT_SIZE_SPREAD = 0.008  # a size that the user chose gives way only where the crown cannot be moved clear


class NoRoom(BadInput):
    """The gap is too small for a crown."""


@dataclass(frozen=True, eq=False)
class Site:
    """A gap as it stands, with what is expected of each crown in it."""

    gap: Gap
    priors: dict[int, CrownPrior]
    obstacles: list[Obstacle]
    share: float  # the room, over the crowns' usual widths
    notes: tuple[str, ...]

    def touched_by(self, tooth: int) -> tuple[int, ...]:
        """In a gap too wide to fill, the crowns keep to the end that is nearer the midline."""
        ends = [end for end in self.gap.ends if end]
        loose = max(ends, key=fdi.position) if self.share > WIDEST else None
        return tuple(other for other in self.gap.beside(tooth) if other != loose)


def fit_crown(
    teeth: dict[int, Tooth],
    tooth: int,
    poses: dict[int, np.ndarray] | None = None,
    *,
    shape: Shape | None = None,
    crowns: Sequence[Obstacle] = (),
    contact_mm: float = CONTACT_MM,
    clearance_mm: float = CLEARANCE_MM,
    model: ModelPath = None,
    progress: Progress = silent,
) -> Crown:
    """The crown for the missing `tooth`, among `teeth` moved by their `poses` and any `crowns` already placed.

    It reaches `contact_mm` into both neighbours and stays `clearance_mm` from the opposing teeth. Missing teeth in a
    row are fitted together, so each gets its share of the gap. A given `shape` is only seated, or shrunk to fit.
    """
    require_sensible(contact_mm, clearance_mm)
    progress(0.0, f"Reading the teeth around {tooth}")
    site = site_of(teeth, tooth, poses, crowns, model)
    progress(0.6, f"Seating crown {tooth}")
    bodies = [_shapeable(site, other, model) for other in site.gap.missing]
    own = site.gap.missing.index(tooth)
    bodies = seat(bodies, site.obstacles, contact_mm, clearance_mm).bodies
    code = bodies[own].fit.code if shape is None else shape.code
    bodies = [_finished(body, model) for body in bodies]
    if shape is not None:
        bodies = [_kept(bodies[own], shape, model)]
    seated = seat(bodies, site.obstacles, contact_mm, clearance_mm)
    if seated.excess_mm > SLACK_MM:
        (_, blocker), _ = max(seated.depths_mm.items(), key=lambda entry: entry[1])
        raise NoRoom(f"No crown for tooth {tooth} fits clear of tooth {blocker}. Plan a treatment that makes room.")
    fit = next(body.fit for body in seated.bodies if body.tooth == tooth)
    made = shape_of(tooth, code, fit.scale, model)
    depths = {other: float(depth) for (one, other), depth in seated.depths_mm.items() if one == tooth}
    return Crown(
        made, mesh_of(made, model), fit.pose, depths, site.notes + _notes(site, seated, made, shape, contact_mm)
    )


def require_sensible(contact_mm: float, clearance_mm: float) -> None:
    for name, value, (low, high) in (("contact", contact_mm, CONTACTS_MM), ("clearance", clearance_mm, CLEARANCES_MM)):
        if not low <= value <= high:
            raise BadInput(f"A {name} of {value:g} mm is out of range. Give {low:g} to {high:g} mm.")


def site_of(
    teeth: dict[int, Tooth],
    tooth: int,
    poses: dict[int, np.ndarray] | None = None,
    crowns: Sequence[Obstacle] = (),
    model: ModelPath = None,
) -> Site:
    arch = {other: teeth[other] for other in fdi.along_arch(teeth, fdi.arch_of(fdi.checked(tooth)))}
    if taken := [other for other in arch if slot(other) == slot(tooth)]:
        raise BadInput(f"There is no gap for tooth {tooth}: {fdi.listed(taken)} stands there. Choose a missing tooth.")
    if not arch:
        raise BadInput(f"The case has no {fdi.arch_of(tooth)} teeth to place tooth {tooth} by. Add that jaw's teeth.")
    poses = {other: np.eye(4) for other in teeth} | (poses or {})
    in_bite = jaw_relation(teeth).in_bite
    notes = () if in_bite else ("The jaws are not in their bite, so the crown was not cleared of the opposing teeth.",)
    obstacles = [*obstacles_of(teeth, poses), *crowns]
    obstacles = [other for other in obstacles if in_bite or fdi.arch_of(other.tooth) == fdi.arch_of(tooth)]
    gap = gap_of(tooth, fdi.along_arch({other.tooth for other in obstacles}, fdi.arch_of(tooth)))
    while True:
        usual = crown_priors(gap.missing, arch, poses, model)
        free_mm, wanted_mm = room(gap, usual, obstacles, model)
        if len(gap.missing) == 1 or free_mm / wanted_mm > 1 - 0.6 / len(gap.missing):
            break
        # Part of the gap has closed, so one tooth fewer stands in it: a premolar, as a rule.
        spare = min((other for other in gap.missing if other != tooth), key=lambda it: abs(fdi.position(it) - 4.4))
        gap = replace(gap, missing=[other for other in gap.missing if other != spare])
    if free_mm < NARROWEST * wanted_mm:
        raise NoRoom(
            f"The gap for tooth {tooth} is {max(free_mm, 0):.1f} mm wide, and its crown would be {wanted_mm:.1f} mm. "
            "Plan a treatment that opens the gap."
        )
    usual = {other: resized(prior, free_mm / wanted_mm) for other, prior in usual.items()}
    centres = np.array([prior.fit.pose[:3, 3] for prior in usual.values()])
    return Site(gap, usual, near(obstacles, centres), free_mm / wanted_mm, notes)


def obstacles_of(teeth: dict[int, Tooth], poses: dict[int, np.ndarray]) -> list[Obstacle]:
    """An open crown stands in the way twice: as it was scanned, and with its walls completed."""
    solids = ((number, solid) for number, tooth in teeth.items() for solid in (tooth.capped, tooth.completed))
    return [Obstacle(number, solid, poses[number]) for number, solid in solids if solid]


def near(obstacles: list[Obstacle], centres: np.ndarray) -> list[Obstacle]:
    places = ((other, (other.pose @ other.solid.frame)[:3, 3]) for other in obstacles)
    return [other for other, place in places if np.linalg.norm(centres - place, axis=1).min() < NEAR_MM]


def _shapeable(site: Site, tooth: int, model: ModelPath) -> Body:
    crowns, usual = crown_model(tooth, model, coarse=True), site.priors[tooth]
    vertices, motions = crowns.linearized(usual.fit.code)
    return Body(tooth, Mesh(vertices, crowns.faces), motions, usual, usual.fit, site.touched_by(tooth))


def _finished(body: Body, model: ModelPath) -> Body:
    """The body's code decoded exactly and in full detail, to be held where it was seated."""
    crowns = crown_model(body.tooth, model)
    mesh = Mesh(sound_crown(crowns, body.fit.code).astype(float), crowns.faces)
    return Body.solid(body.tooth, mesh, replace(body.prior, fit=body.fit), touches=body.touches)


def _kept(seated: Body, shape: Shape, model: ModelPath) -> Body:
    """The user's shape in the place of the fitted one, with its biting edge at the same level."""
    if shape.tooth != seated.tooth:
        raise BadInput(f"The shape is of tooth {shape.tooth}, not {seated.tooth}. Take it over with Like This Tooth.")
    scale, mesh = scale_of(shape, model), mesh_of(shape, model)
    rise = seated.vertices()[:, 2].max() - mesh.vertices[:, 2].max()
    fit = replace(seated.fit, pose=seated.fit.pose @ rigid.compose(np.eye(3), np.array([0, 0, rise])), scale=scale)
    usual = CrownPrior(fit, np.append(seated.prior.spread[:6] / 2, [KEPT_SIZE_SPREAD] * 3))
    return Body.solid(shape.tooth, Mesh(mesh.vertices / scale, mesh.faces), usual, largest_scale=scale)


def _notes(site: Site, seated: Seated, made: Shape, given: Shape | None, contact_mm: float) -> tuple[str, ...]:
    tooth = made.tooth
    if given is not None:
        lost_mm = (given.size_mm - made.size_mm).max()
        return (f"Crown {tooth} was made up to {lost_mm:.2f} mm smaller to fit.",) if lost_mm > SLACK_MM else ()
    depths = {frozenset(pair): depth for pair, depth in seated.depths_mm.items()}
    beside = site.gap.beside(tooth)
    if apart := [other for other in beside if depths.get(frozenset((tooth, other)), -np.inf) < contact_mm - SLACK_MM]:
        return (f"The gap is too wide for crown {tooth} to touch {fdi.listed(apart)}.",)
    if site.share < 0.8:
        return (f"The gap has {site.share:.0%} of the usual room, so crown {tooth} is narrow.",)
    return ()
