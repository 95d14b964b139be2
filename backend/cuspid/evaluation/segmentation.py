"""A segmentation held against the true labels, by area."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuspid.geometry.sampling import areas_of
from cuspid.intake.scan import Scan
from cuspid.intake.segmenting.jaw import segment
from cuspid.segmentation.network import segmenter
from cuspid.workspace import DEFAULT_WORKSPACE
from cuspid_shared.errors import BadInput

FOUND_IOU = 0.5
SMALLEST_TOOTH_MM2 = 8.0  # a scan's edge may leave a sliver of a tooth, which counts neither way


@dataclass(frozen=True)
class Score:
    ious: dict[int, float]  # of each true tooth, with the found one that covers it best
    missed: list[int]
    misnumbered: list[int]
    false: list[int]
    is_flagged: bool

    @classmethod
    def of(cls, truth: Scan, labels: np.ndarray, is_flagged: bool) -> "Score":
        shared = np.zeros((100, 100))
        np.add.at(shared, (truth.labels.clip(0), labels.clip(0)), areas_of(truth.mesh.vertices[truth.mesh.faces]))
        true_areas, found_areas = shared.sum(1), shared.sum(0)
        ious = shared / (true_areas[:, None] + found_areas - shared + 1e-12)
        ious[0] = ious[:, 0] = 0
        teeth = [tooth for tooth in truth.teeth if true_areas[tooth] > SMALLEST_TOOTH_MM2]
        missed = [tooth for tooth in teeth if ious[tooth].max() <= FOUND_IOU]
        misnumbered = [tooth for tooth in teeth if tooth not in missed and ious[tooth].argmax() != tooth]
        false = [tooth for tooth in range(1, 100) if found_areas[tooth] and ious[:, tooth].max() <= FOUND_IOU]
        return cls({tooth: float(ious[tooth].max()) for tooth in teeth}, missed, misnumbered, false, is_flagged)

    @property
    def wrong(self) -> int:
        return len(self.missed) + len(self.misnumbered) + len(self.false)


def score(truth: Scan, model: str | os.PathLike[str] | None = None) -> Score:
    """A scan that is refused has lost all its teeth, but has not passed for right."""
    segmenter(model, DEFAULT_WORKSPACE.device.current, DEFAULT_WORKSPACE)  # a bad file is no fault of the scan
    try:
        found = segment(truth.mesh, model=model)
    except BadInput:
        return Score.of(truth, np.zeros_like(truth.labels), True)
    return Score.of(truth, found.labels, bool(found.unsure))


def summary(scores: Sequence[Score]) -> dict[str, str]:
    ious = [iou for score in scores for iou in score.ious.values()]
    missed, misnumbered, false = (
        sum(len(getattr(it, name)) for it in scores) for name in ("missed", "misnumbered", "false")
    )
    wrong, right = ([it.is_flagged for it in scores if bool(it.wrong) == is_wrong] for is_wrong in (True, False))
    return {
        "teeth found": f"{len(ious) - missed} of {len(ious)} ({1 - missed / len(ious):.1%})",
        "found and rightly numbered": f"{1 - (missed + misnumbered) / len(ious):.1%}",
        "missed, misnumbered and false teeth": f"{missed}, {misnumbered} and {false}",
        "mean IoU by area": f"{np.mean(ious):.3f}",
        "jaws without a wrong tooth": f"{len(right)} of {len(scores)}",
        "wrong jaws with an unsure tooth": f"{sum(wrong)} of {len(wrong)}",
        "right jaws with an unsure tooth": f"{sum(right)} of {len(right)}",
    }
