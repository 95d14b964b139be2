import numpy as np
import pytest

from cuspid.geometry.contact import overlap_mm
from cuspid.motion.training.datasets import worst_overlap_mm
from cuspid.simulation.cases import simulate
from cuspid.simulation.sets import freeze, frozen, staged_cases
from cuspid.staging.clearance import Clearance
from cuspid.staging.limits import limit_use, steps_of
from cuspid.staging.timing import totals
from cuspid_shared.errors import BadInput
from cuspid_shared.movements import movement
from cuspid_shared.settings import PATTERNS


def added_by(finding):
    """The movements (6,) by tooth from a mouth's start with the finding to its start without."""
    sick, well = simulate(7, malocclusions=[finding]), simulate(7, malocclusions=[])
    return {tooth: -movement(tooth, well.start[tooth], frame) for tooth, frame in sick.start.items()}


def test_the_target_is_an_arch_of_touching_teeth():
    case = simulate(7, malocclusions=[])
    for tooth in (11, 12, 13, 14, 15, 16, 33, 34, 35, 36):
        pair = case.solids[tooth], case.solids[tooth + 1], case.target[tooth], case.target[tooth + 1]
        assert -0.2 < overlap_mm(*pair, floor_mm=-1) < 0.45


def test_findings_do_what_they_say():
    assert added_by("deep-bite")[11][2] < -0.3
    assert added_by("open-bite")[11][2] > 0.5
    assert added_by("forward-molars")[16][0] < -0.8
    assert max(abs(moves[5]) for moves in added_by("rotations").values()) > 15
    assert max(moves[1] for tooth, moves in added_by("crossbite").items() if tooth < 30) > 1.8
    assert np.std([moves[1] for tooth, moves in added_by("crowding").items() if tooth % 10 <= 3]) > 0.4
    assert sum(added_by("spacing")[tooth][0] for tooth in (17, 27, 37, 47)) > 1
    assert len(simulate(7, malocclusions=["missing-teeth"]).start) < 28


def test_the_gaps_of_extractions_close():
    case = simulate(7, malocclusions=["extractions"])
    assert {14, 24} <= set(case.settings.extract) and 14 in case.case().teeth and 14 not in case.case().target
    assert overlap_mm(case.solids[13], case.solids[15], case.target[13], case.target[15], floor_mm=-1) > -0.2


def test_an_unknown_malocclusion_is_refused():
    with pytest.raises(BadInput, match="no malocclusion 'underbite'"):
        simulate(7, malocclusions=["underbite"])


def test_cases_are_valid_in_every_pattern_and_survive_freezing(tmp_path):
    cases = list(staged_cases(7))
    freeze(cases, tmp_path / "set")
    thawed = list(frozen(tmp_path / "set"))
    assert tuple(case.problem.settings.pattern for case in thawed) == PATTERNS
    for case, original in zip(thawed, cases, strict=True):
        np.testing.assert_allclose(totals(case.problem), totals(original.problem), atol=1e-9)
        assert limit_use(steps_of(case.motion.frames), case.problem.limits).max() < 1.001
        assert worst_overlap_mm(Clearance(case.problem), case.motion) < 0.05
