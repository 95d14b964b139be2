"""How many stages a model's timing needs: a sparse linear rule over how long groups of teeth take at full speed."""

import numpy as np

from cuspid_shared import fdi
from cuspid_shared.fdi import Arch

from ..proposal.patterns import Timing

_COMPONENTS = ([0, 1, 2, 3, 4, 5], [0, 1, 2], [3, 4, 5], [0, 1], [2], [3, 4], [5])
_POSITIONS = ((1, 2), (3,), (4, 5), (6, 7, 8), (1, 2, 3), (4, 5, 6, 7, 8))
_PER_SCOPE = len(_COMPONENTS) + len(_POSITIONS) + 2
FEATURES = 3 + 2 * _PER_SCOPE
PATTERNS_OWN = np.eye(FEATURES)[0]  # the rule that takes the pattern's count as it is
RELUCTANCE = 0.03  # how much error, as a share of the count, a unit change of the rule has to save


def features(timed: Timing, arch: Arch) -> np.ndarray:
    """What (FEATURES,) the count of one arch may depend on, all in stages, given the pattern's own timing."""
    teeth, needs, pattern_stages = timed.course.numbers, timed.needs, timed.stages
    own = np.array([fdi.arch_of(tooth) == arch for tooth in teeth])
    positions, left = np.array([(fdi.position(tooth), fdi.is_left(tooth)) for tooth in teeth]).T
    row = [pattern_stages[arch], sum(pattern_stages.values()) - pattern_stages[arch], 20]
    for scope in (own, np.ones_like(own)):
        row += [needs[scope][:, components].max(initial=0) for components in _COMPONENTS]
        groups = [*(np.isin(positions, group) for group in _POSITIONS), left == 0, left == 1]
        row += [needs[scope & group].max(initial=0) for group in groups]
    return np.array(row, float)


def fitted(earlier: np.ndarray, rows: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """The rule (FEATURES,) with the least relative error on `rows` (N, FEATURES), changed little from the `earlier` one.

    Absolute errors make it a median: a few plans that ran long do not lengthen all the others. With no weight below
    zero, more movement never means fewer stages.
    """
    from scipy import optimize, sparse

    aims = np.concatenate([np.ones(len(rows)), earlier])
    costs = np.concatenate([np.ones(len(rows)), np.full(FEATURES, RELUCTANCE * np.sqrt(len(rows)))])
    misses = sparse.identity(len(aims))
    system = sparse.hstack([np.vstack([rows / stages[:, None], np.eye(FEATURES)]), misses, -misses])
    return optimize.linprog(np.concatenate([np.zeros(FEATURES), costs, costs]), A_eq=system, b_eq=aims).x[:FEATURES]
