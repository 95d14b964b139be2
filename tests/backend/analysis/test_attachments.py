import json

import numpy as np

from cuspid.analysis import suggest_attachments
from cuspid.teeth import prepare
from cuspid_shared import rigid
from cuspid_shared.settings import AttachmentThresholds
from tests.backend.setup.mouths import finished, pose
from tests.mean_mouth import ALL


def test_attachments_go_to_the_movements_past_their_thresholds():
    teeth = prepare(finished())
    target = {
        11: pose(11, rotation_deg=20),
        12: pose(12, extrusion_mm=0.8),
        13: pose(13, rotation_deg=-14, extrusion_mm=0.6),
        25: pose(25, rotation_deg=4),
        31: pose(31, extrusion_mm=-2),
        36: pose(36, tip_deg=-12),
    }
    records = json.loads(json.dumps(suggest_attachments(teeth, target)))
    assert [(r["tooth"], r["kind"], r["reason"], r["accepted"]) for r in records] == [
        (12, "extrusion", "Extrudes 0.8 mm", False),
        (13, "rotation", "Rotates 14°", False),
        (36, "tip", "Tips 12°", False),
    ]
    edited = AttachmentThresholds(rotation_deg=3, extrusion_mm=1, tip_deg=15)
    assert [record["tooth"] for record in suggest_attachments(teeth, target, edited)] == [13, 25]


def test_an_attachment_lies_on_the_middle_of_the_buccal_face():
    teeth = prepare(finished())
    records = suggest_attachments(teeth, {n: pose(n, extrusion_mm=1) for n in ALL})
    assert len(records) == len(ALL)
    for record in records:
        tooth, place = teeth[record["tooth"]], np.array(record["place"])
        assert rigid.is_rigid(place)
        on_surface, above = tooth.solid.signed_distance(rigid.move(place, np.array([[0.0, 0, 0], [0, 1, 0]])))[0]
        assert abs(on_surface) < 0.01
        assert above > 0.85
        local = rigid.inverse(tooth.frame) @ place
        assert min(local[1, 1], local[2, 2]) > 0.7
        assert abs(local[[0, 2], 3]).max() < 1
