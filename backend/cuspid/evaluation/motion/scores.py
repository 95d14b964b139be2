"""What evaluation found, as means and as a table."""

from dataclasses import dataclass, field

import numpy as np

from .metrics import Errors

STEP_COUNTS = (5, 20)
INTERPOLATION, TIMED, SAMPLE = "interpolation", "interpolation, timed by the pattern", "raw sample"
POST_PROCESSED, REFINED = "sample, post-processed", "refined plan, own stage count"


@dataclass(frozen=True)
class Score:
    """One method on one case."""

    method: str
    pattern: str
    errors: dict[int, Errors]  # by STEP_COUNTS
    overlap_mm: float  # the worst within an arch


@dataclass
class Scores:
    rows: list[Score] = field(default_factory=list)
    stages: list[tuple[int, int]] = field(default_factory=list)  # each refined plan's count, and the true one
    invalid: int = 0  # plans that refinement could not make valid

    def of(self, method: str, pattern: str | None = None) -> list[Score]:
        return [row for row in self.rows if row.method == method and pattern in (None, row.pattern)]

    def mean(self, method: str, steps: int, pattern: str | None = None) -> Errors:
        return Errors(*np.mean([row.errors[steps] for row in self.of(method, pattern)], axis=0))

    def ratios(self, method: str, baseline: str, pattern: str | None = None) -> np.ndarray:
        """The rotation and translation errors (2,) at the most steps, over the baseline's."""
        own, others = (self.mean(each, STEP_COUNTS[-1], pattern)[:2] for each in (method, baseline))
        return np.divide(own, np.maximum(others, 1e-9))

    def __str__(self) -> str:
        """In Markdown: every method on all the cases, and then the raw samples by pattern."""
        heads = [f"{name} at {steps}" for steps in STEP_COUNTS for name in ("rotation °", "translation mm", "AUC")]
        methods = [["method", *heads, "worst overlap mm"]]
        for method in dict.fromkeys(row.method for row in self.rows):
            overlap_mm = np.mean([row.overlap_mm for row in self.of(method)])
            methods.append([method, *(str(self.mean(method, steps)) for steps in STEP_COUNTS), f"{overlap_mm:.3f}"])
        ratios = [["rotation, translation at 20", "raw / interpolation", "raw / timed", "refined / interpolation"]]
        patterns = list(dict.fromkeys(row.pattern for row in self.rows))
        for pattern in [None, *patterns * (len(patterns) > 1)]:
            pairs = (SAMPLE, INTERPOLATION), (SAMPLE, TIMED), (REFINED, INTERPOLATION)
            cells = ["{:.2f}, {:.2f}".format(*self.ratios(*pair, pattern)) for pair in pairs]
            ratios.append([f"{pattern or 'all'}: {len(self.of(SAMPLE, pattern))} cases", *cells])
        chosen, true = np.array(self.stages).T
        return (
            f"{_table(methods)}\n\n{_table(ratios)}\n\nStages chosen: {chosen.mean():.1f} on average for a true "
            f"{true.mean():.1f}, off by {np.mean(np.abs(chosen / true - 1)):.1%} a case. "
            f"Plans left invalid: {self.invalid}."
        )


def _table(lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [lines[0], ["---"] * len(lines[0]), *lines[1:]])
