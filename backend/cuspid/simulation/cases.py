"""Simulated cases: generated dentitions, well aligned and then disordered, and staged validly in each pattern."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cuspid.crowns import dentition
from cuspid.geometry.sampling import pooled
from cuspid.geometry.solid import Solid
from cuspid.intake.case import Case
from cuspid.staging.clearance import Clearance
from cuspid.staging.problem import Motion, StagingProblem
from cuspid.staging.solve import refine
from cuspid.staging.target import target_faults
from cuspid.staging.timing import timing
from cuspid.teeth import Tooth
from cuspid_shared import fdi, rigid
from cuspid_shared.mesh import Mesh
from cuspid_shared.settings import Settings

from .arches import Layout, stood
from .malocclusions import MALOCCLUSIONS, MouthLayouts, in_order, irregular

TARGET_SPREAD = np.array([0, 0.08, 0.1, 1.5, 1.2, 1.5])  # no two clinicians set a tooth alike; mm and degrees
UPPER_ADVANCE_MM = 0.3


@dataclass(frozen=True, eq=False)
class Simulated:
    """Crowns in their own frames, and those frames in jaw coordinates. Extracted teeth have no target."""

    solids: dict[int, Solid]
    start: dict[int, np.ndarray]
    target: dict[int, np.ndarray]
    malocclusions: tuple[str, ...]

    @property
    def settings(self) -> Settings:
        """The defaults, with this case's extractions."""
        return Settings(extract={tooth: 1 for tooth in self.start if tooth not in self.target})

    def case(self) -> Case:
        teeth = {it: Mesh(self.solids[it].vertices, self.solids[it].faces).moved(at) for it, at in self.start.items()}
        return Case(teeth, {tooth: end @ rigid.inverse(self.start[tooth]) for tooth, end in self.target.items()})

    def problem(self, pattern: str = "simultaneous") -> StagingProblem:
        """With the generator's own frames, and solids whose distance grids all cases of a dentition share."""
        teeth = []
        for tooth, frame in sorted(self.start.items()):
            solid = _placed(self.solids[tooth], frame)
            mesh = Mesh(solid.vertices, solid.faces)
            teeth.append(Tooth(tooth, mesh, frame, pooled(mesh), solid))
        end = np.array([self.target.get(tooth.fdi, tooth.frame) for tooth in teeth])
        return StagingProblem(tuple(teeth), end, replace(self.settings, pattern=pattern))


def simulate(dentition_seed: int, seed: int = 0, malocclusions: Iterable[str] | None = None) -> Simulated:
    """A case of one dentition, with the given MALOCCLUSIONS or with each by its chance."""
    random, solids = np.random.default_rng([dentition_seed, seed]), _solids(dentition_seed)
    by_chance = [name for name, (_, chance) in MALOCCLUSIONS.items() if random.random() < chance]
    named = in_order(by_chance if malocclusions is None else malocclusions)
    width, depth = random.normal(1, 0.04), random.normal(1, 0.05)

    def aligned() -> dict[fdi.Arch, Layout]:
        advances = {"upper": UPPER_ADVANCE_MM, "lower": 0.0}
        return {arch: Layout(arch, fdi.along_arch(solids, arch), width, depth, advances[arch]) for arch in fdi.ARCHES}

    mouth = MouthLayouts(aligned(), aligned())
    for layout in mouth.target.values():
        stripped_mm = random.uniform(0.15, 0.4) * (random.random() < 0.1)
        for tooth in layout.teeth:
            layout.postures[tooth] = random.normal(0, TARGET_SPREAD)
            layout.gaps_mm[tooth] = random.uniform(-0.02, 0.06) - stripped_mm * (fdi.position(tooth) <= 2)
    irregular(mouth, random)
    for name in named:
        MALOCCLUSIONS[name][0](mouth, random)
    start, target = (stood(layouts.values(), solids, mouth.missing) for layouts in (mouth.start, mouth.target))
    return Simulated(solids, start, target, named)


def staged(problem: StagingProblem) -> Motion | None:
    """The pattern's timing, refined until no limit is passed and no teeth of one arch collide; None if that fails."""
    clearance = Clearance(problem)
    if target_faults(clearance):
        return None
    motion, valid = refine(clearance, timing(problem).motion())
    return motion if valid else None


@lru_cache(maxsize=2)
def _solids(dentition_seed: int) -> dict[int, Solid]:
    return {
        tooth: Solid(mesh, np.eye(4), is_closed=True) for tooth, mesh in dentition(dentition_seed, coarse=True).items()
    }


def _placed(solid: Solid, frame: np.ndarray) -> Solid:
    placed = copy(solid)
    placed.vertices, placed.frame = rigid.move(frame, solid.vertices), frame
    return placed
