"""How many stages a model's timing needs: a sparse linear rule over how long groups of teeth take at full speed."""

import numpy as np

from cuspid.staging.timing import Timing
from cuspid_shared import fdi
from cuspid_shared.fdi import Arch

_COMPONENTS = ([0, 1, 2, 3, 4, 5], [0, 1, 2], [3, 4, 5], [0, 1], [2], [3, 4], [5])
_POSITIONS = ((1, 2), (3,), (4, 5), (6, 7, 8), (1, 2, 3), (4, 5, 6, 7, 8))
GROUPS = len(_COMPONENTS) + len(_POSITIONS) + 2
FEATURES = 3 + 2 * GROUPS
PATTERNS_OWN = np.eye(FEATURES)[0]  # the rule that takes the pattern's count as it is
RELUCTANCE = 0.03  # how much error, as a share of the count, a unit change of the rule has to save


def group_needs(timed: Timing, *arches: Arch) -> list[float]:
    """The stages (GROUPS,) that each kind of movement, each kind of tooth and each side need at full speed."""
    own = [index for index, tooth in enumerate(timed.problem.numbers) if fdi.arch_of(tooth) in arches]
    teeth, needs = [timed.problem.numbers[index] for index in own], timed.needs[own]
    groups = [[fdi.position(tooth) in positions for tooth in teeth] for positions in _POSITIONS]
    groups += [[fdi.is_left(tooth) == left for tooth in teeth] for left in (False, True)]
    return [needs[:, kind].max(initial=0) for kind in _COMPONENTS] + [needs[group].max(initial=0) for group in groups]


def features(timed: Timing, arch: Arch) -> np.ndarray:
    """What (FEATURES,) the count of one arch may depend on, all in stages, given the pattern's own timing."""
    own, constant = timed.stages[arch], 20
    counts = [own, sum(timed.stages.values()) - own, constant]
    return np.array([*counts, *group_needs(timed, arch), *group_needs(timed, *fdi.ARCHES)])


def fitted_rule(earlier: np.ndarray, rows: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """The rule (FEATURES,) with the least relative error on `rows` (N, FEATURES), close to the `earlier` one.

    Absolute errors make it a median: a few plans that ran long do not lengthen all the others. With no weight below
    zero, more movement never means fewer stages.
    """
    from scipy import optimize, sparse

    aims = np.concatenate([np.ones(len(rows)), earlier])
    costs = np.concatenate([np.ones(len(rows)), np.full(FEATURES, RELUCTANCE * np.sqrt(len(rows)))])
    misses = sparse.identity(len(aims))
    system = sparse.hstack([np.vstack([rows / stages[:, None], np.eye(FEATURES)]), misses, -misses])
    return optimize.linprog(np.concatenate([np.zeros(FEATURES), costs, costs]), A_eq=system, b_eq=aims).x[:FEATURES]
