"""Teeth are where the votes for their centres pile up."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cuspid.geometry.sampling import cells_of

from .readings import Votes
from .views import PIXEL_MM

POOL_MM, SPREAD_MM, APART_MM = 0.6, 0.9, 3.0
REACH_MM = 4.5  # a vote that is further from every peak is for none


class Peaks(NamedTuple):
    centres: np.ndarray  # (T, 3), the best supported first
    support: np.ndarray  # (T,) the square millimetres of an average view that agree on each

    @classmethod
    def of(cls, votes: Votes, views: int, least_support: float) -> "Peaks":
        cell = np.unique(cells_of(votes.centres, POOL_MM), return_inverse=True)[1]
        mass = np.bincount(cell, votes.chances)
        places = np.column_stack([np.bincount(cell, votes.chances * axis) / mass for axis in votes.centres.T])
        pairs = KDTree(places).query_pairs(2.5 * SPREAD_MM, output_type="ndarray")
        one, other = np.vstack([pairs, pairs[:, ::-1]]).T
        nearness = np.exp(-np.square(places[one] - places[other]).sum(1) / (2 * SPREAD_MM**2))
        support = (mass + np.bincount(one, nearness * mass[other], len(mass))) * PIXEL_MM**2 / views
        is_peak = support > least_support
        is_peak[one[support[other] > support[one]]] = False
        kept: list[int] = []
        for peak in sorted(np.flatnonzero(is_peak), key=lambda it: -support[it]):
            if np.all(np.linalg.norm(places[kept] - places[peak], axis=1) > APART_MM):
                kept.append(peak)
        return cls(places[kept], support[kept])

    def only(self, kept: np.ndarray) -> "Peaks":
        return Peaks(self.centres[kept], self.support[kept])

    def chosen_by(self, votes: Votes) -> np.ndarray:
        """Each vote's peak, counted from 1; 0 is none."""
        nearest = KDTree(self.centres).query(votes.centres, distance_upper_bound=REACH_MM)[1]
        return (nearest + 1) % (len(self.centres) + 1)
