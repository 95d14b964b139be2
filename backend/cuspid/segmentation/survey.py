"""Finding which way a scan's teeth point, and looking at them from all round."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuspid.geometry.compiled import on_all_cores
from cuspid.geometry.sampling import scattered, some_triangles, unit
from cuspid_shared.mesh import Mesh

from .network import Segmenter
from .peaks import Peaks
from .readings import Reading, Votes
from .views import View, looking_from

CLEAR_SUPPORT = 3.0  # of a peak that is surely something
TOOTH_SUPPORT = 8.0  # and of one that is hardly anything but a tooth
MOST_TEETH, OPPOSED = 20, 0.36  # the spread of the directions in which they point
PLAIN_SUPPORT = 250.0  # of all such peaks, when a view shows most of an arch
TILT_DEG, BEARINGS = 42.0, 6
AROUND_A_CENTRE_MM = 8.0
MOST_FACES_READ, POINTS = 20_000, 3000


@dataclass(frozen=True, eq=False)
class Glance:
    """One view, with the teeth that are clear in it."""

    reading: Reading

    @cached_property
    def peaks(self) -> Peaks:
        return Peaks.of(self.reading.votes, 1, CLEAR_SUPPORT)

    @property
    def support(self) -> float:
        return float(self.peaks.support.sum())

    @cached_property
    def votes(self) -> Votes:
        return self.reading.votes.only(self.peaks.chosen_by(self.reading.votes) > 0)

    @property
    def teeth(self) -> int:
        return int(np.sum(self.peaks.support > TOOTH_SUPPORT))

    @property
    def is_plain(self) -> bool:
        return self.support > PLAIN_SUPPORT

    @property
    def shows_both_jaws(self) -> bool:
        """Whether there are too many teeth for one jaw, or they point at each other, as in a scan of the bite."""
        is_opposed = self.teeth > 1 and np.linalg.eigvalsh(np.cov(self.votes.ups.T))[2] > OPPOSED**2
        return bool(is_opposed or self.teeth > MOST_TEETH)


def bulk_of(mesh: Mesh) -> np.ndarray:
    """Points (N, 3) spread over a surface, without what lies far from the rest."""
    points = scattered(some_triangles(mesh, MOST_FACES_READ), POINTS).points
    away = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return points[away <= 3 * np.median(away)]


def best_glance(mesh: Mesh, network: Segmenter) -> Glance:
    """The view that shows the teeth best: down on the bite, if the surface is a jaw."""
    bulk = bulk_of(mesh)

    def along(direction: np.ndarray) -> Glance:
        return Glance(Reading.of(View.of(mesh, looking_from(direction), bulk), network))

    glances: list[Glance] = []
    for axis in np.linalg.eigh(np.cov(bulk.T))[1].T:  # the flattest way first, which is right for most scans
        glances += [along(axis), along(-axis)]
        if (best := max(glances, key=lambda it: it.support)).is_plain:
            break
    for _ in range(3):
        if (
            not best.support
            or best.shows_both_jaws
            or best.votes.up @ best.reading.view.axes[2] > np.cos(np.radians(20))
        ):
            break
        if (turned := along(best.votes.up)).support < 0.7 * best.support:
            break
        best = turned
    return best


def all_round(mesh: Mesh, glance: Glance, network: Segmenter) -> list[Reading]:
    """From above, and from a ring of tilted views, which see the walls and the gum line."""
    up = unit(glance.votes.up + 0.8 * glance.reading.view.axes[2])
    top = Reading.of(View.of(mesh, looking_from(up, roll_deg=45), bulk_of(mesh)), network)
    centres = Peaks.of(Votes.joined([top.votes, glance.reading.votes]), 2, CLEAR_SUPPORT / 6).centres
    centres = centres if len(centres) else bulk_of(mesh)
    # Every other view is mirrored, so that their mistakes differ.
    ring = [looking_from(up, TILT_DEG, 360 * it / BEARINGS) * [[(-1) ** it], [1], [1]] for it in range(BEARINGS)]
    views = on_all_cores(lambda axes: View.of(mesh, axes, centres, AROUND_A_CENTRE_MM + 3), ring)
    return [top, *(Reading.of(view, network) for view in views)]
