"""Attachments for the movements that a smooth aligner grips poorly."""

import numpy as np

from cuspid.teeth import Tooth
from cuspid.teeth.landmarks import TIP
from cuspid_shared import fdi, rigid
from cuspid_shared.movements import MOVEMENTS, movement
from cuspid_shared.plan import Plan
from cuspid_shared.plan.entries import Attachment
from cuspid_shared.settings import AttachmentThresholds

# Mesiodistal, outward and along the tooth: upright blocks turn and tip it, and a lying one pulls it out.
SIZES_MM = {"rotation": (2.0, 1.0, 3.0), "extrusion": (3.0, 1.0, 2.0), "tip": (2.0, 1.0, 3.0)}
BELOW_TIP_SHARE = 0.9  # of the way from the tip to the crown's centre: the middle of the face
OUTSIDE_MM = 12.0


def suggest_attachments(
    teeth: dict[int, Tooth], target: dict[int, np.ndarray], thresholds: AttachmentThresholds | None = None
) -> list[Attachment]:
    """At most one record for `Plan.attachments` a tooth, given each tooth's last pose (4, 4). None is yet accepted."""
    thresholds = thresholds or AttachmentThresholds()
    records: list[Attachment] = []
    for number, pose in sorted(target.items()):
        tooth = teeth[number]
        moved = dict(zip(MOVEMENTS, movement(number, tooth.frame, pose @ tooth.frame), strict=True))
        if need := _need(number, moved, thresholds):
            kind, reason = need
            size_mm, place = list(SIZES_MM[kind]), _place(tooth).tolist()
            records.append(
                {"tooth": number, "kind": kind, "reason": reason, "place": place, "size_mm": size_mm, "accepted": False}
            )
    return records


def with_true_reasons(plan: Plan) -> list[Attachment]:
    """The plan's attachments, with the movements that their reasons quote measured again."""
    records = []
    for record in plan.attachments:
        tooth, verb = record["tooth"], record.get("reason", "").split(" ")[0]
        moved = dict(zip(MOVEMENTS, movement(tooth, *plan.poses[tooth][[0, -1]] @ plan.frames[tooth]), strict=True))
        same = [reason for _, reason in _movements(moved).values() if reason.split(" ")[0] == verb]
        records.append(record | {"reason": same[0]} if same else record)
    return records


def _movements(moved: dict[str, float]) -> dict[str, tuple[float, str]]:
    """For each kind of attachment, the movement that calls for it, also in words."""
    rotation, extrusion, tip = abs(moved["rotation_deg"]), moved["extrusion_mm"], abs(moved["tip_deg"])
    return {
        "rotation": (rotation, f"Rotates {rotation:.0f}°"),
        "extrusion": (extrusion, f"Extrudes {extrusion:.1f} mm"),
        "tip": (tip, f"Tips {tip:.0f}°"),
    }


def _need(tooth: int, moved: dict[str, float], thresholds: AttachmentThresholds) -> tuple[str, str] | None:
    """The kind of attachment and the reason for it, for the movement that is furthest past its threshold."""
    is_round = 3 <= fdi.position(tooth) <= 5  # an aligner turns flat incisors and square molars unaided
    least = {
        "rotation": thresholds.rotation_deg if is_round else np.inf,
        "extrusion": thresholds.extrusion_mm,
        "tip": thresholds.tip_deg,
    }
    each = _movements(moved).items()
    past = [(least[kind] / amount, kind, reason) for kind, (amount, reason) in each if amount > max(least[kind], 1e-6)]
    return min(past)[1:] if past else None


def _place(tooth: Tooth) -> np.ndarray:
    """A frame on the middle of the buccal face, lying flat on the patch that an attachment covers."""
    height = (1 - BELOW_TIP_SHARE) * tooth.landmarks[TIP, 2]
    patch = np.array([(x, OUTSIDE_MM, height + z) for x, z in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))])
    points, (_, buccal, axis) = rigid.move(tooth.frame, patch), tooth.frame[:3, :3].T
    for _ in range(12):  # walks in from the cheek, never farther than the surface is
        distances, normals = tooth.solid.signed_distance(points)
        points = points - distances[:, None] * buccal
    distances, normals = tooth.solid.signed_distance(points)
    y = normals.mean(0) / np.linalg.norm(normals.mean(0))
    x = np.cross(y, axis) / np.linalg.norm(np.cross(y, axis))
    return rigid.compose(np.column_stack([x, y, np.cross(x, y)]), points[0] - distances[0] * normals[0])
