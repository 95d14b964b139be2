"""Setting the teeth up, planning, and choosing among plans."""

from dataclasses import replace

import bpy
import numpy as np
from bpy.props import BoolProperty, IntProperty

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput, first_few
from cuspid_shared.plan import Plan
from cuspid_shared.settings import MAX_STAGES
from cuspid_shared.wire.client import Steps

from .. import backend
from ..backend import files
from ..job import Action, Job
from ..scans import correcting
from ..scans.stored import scans_of
from ..scene import edits, keyframes, objects, outdated, transforms, treatment
from ..scene.properties import by_number_of, fitting_of, moves, settings_of
from ..scene.records import CaseRecord, CrownRecord, ToothRecord
from .case import DiscardsTarget
from .crowns import require_gaps_kept, with_pontics
from .gathering import gather, keep_moves_at_the_end, no_teeth, require_unchanged


def no_plan(context: bpy.types.Context) -> str | None:
    return None if CaseRecord(context.scene).plans else "Press Plan first"


class Planning(Job):
    obstacle = staticmethod(no_teeth)

    def planned(self, context: bpy.types.Context, count: int, only_selected: bool = False) -> Steps[None]:
        scene, case, selected = context.scene, CaseRecord(context.scene), set(context.selected_objects)
        kept = keep_moves_at_the_end(scene)
        earlier = set(scene.objects)
        teeth = yield from gather(context)
        yield from correcting.with_typed_numbers(scene)
        found, scans = objects.teeth(scene), {str(arch): scan.record for arch, scan in scans_of(scene).items()}
        selected |= set(found.values()) - earlier  # the teeth of selected scans
        held = tuple(tooth for tooth, obj in found.items() if only_selected and moves(obj) and obj not in selected)
        asked = outdated.PlannedFrom(settings_of(scene, held), held, edits.target_of(scene), fitting_of(scene))
        strayed = [tooth for tooth, obj in found.items() if tooth not in kept and moved_in_vain(scene, obj)]
        automatic = case.automatic_target or not asked.target
        if automatic:
            require_gaps_kept(asked.settings, objects.crowns(scene))
        plans = yield from backend.request(
            "planning.plan",
            teeth=teeth,
            target=None if automatic else asked.target,
            settings=asked.settings,
            mm_per_input_unit=case.mm_per_input_unit,
            notes=case.notes,
            model=files.model(scene.cuspid.model),
            count=count,
        )
        plans = yield from with_pontics(scene, plans, teeth, list(objects.crowns(scene)))
        plans = [_keeping_choices(plan, treatment.stored_plan(scene)).with_scans(scans) for plan in plans]
        for plan in plans:
            yield 1.0, "Writing the keyframes"
            treatment.text_of(plan)
        yield None

        require_unchanged(scene, teeth)
        if automatic:
            asked = replace(asked, target={tooth: poses[-1] for tooth, poses in plans[0].poses.items()})
            edits.set_target(scene, asked.target, automatic=True, by_number=by_number_of(scene))
        asked.store(scene)
        case.superimposed = {arch: np.ravel(motion).tolist() for arch, motion in plans[0].superimposed.items()} or None
        edits.set_frames(scene, plans[0].frames)
        for crown in objects.crowns(scene).values():
            CrownRecord(crown).unseated = False
        treatment.replace_plans(scene, plans)
        if faults := plans[0].check.get("faults"):
            self.report({"WARNING"}, f"This plan is not valid: {first_few(faults)}.")
        elif len(plans) < count:
            self.report({"WARNING"}, f"{len(plans)} of {count} plans were made. Only diffusion gives differing ones.")
        if strayed:
            self.report({"WARNING"}, f"The move of {fdi.listed(strayed)} was not kept. Press Target first, or pin it.")
        if self.is_interactive:
            _play(context)


def _keeping_choices(plan: Plan, earlier: Plan | None) -> Plan:
    """An attachment that was accepted stays so while the same one is suggested."""
    accepted = {(it["tooth"], it["kind"]) for it in (earlier.attachments if earlier else ()) if it["accepted"]}
    marked = [it | {"accepted": (it["tooth"], it["kind"]) in accepted} for it in plan.attachments]
    return plan if marked == plan.attachments else replace(plan, attachments=marked)


def moved_in_vain(scene: bpy.types.Scene, obj: bpy.types.Object) -> bool:
    """Moved by hand while its keyframes rule it, and not pinned there."""
    pinned = str(keyframes.stage_at(scene.frame_current, MAX_STAGES)) in ToothRecord(obj).pins
    return not pinned and transforms.is_off_its_keyframes(obj, scene.frame_current_final)


def _play(context: bpy.types.Context) -> None:
    if not context.screen.is_animation_playing:
        bpy.ops.screen.animation_play()


class CUSPID_OT_plan(Planning):
    """Stage the whole case from its start to its target without collisions. Locked teeth stay where they are"""

    bl_idname = "cuspid.plan"
    bl_label = "Plan"

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return self.planned(context, 1)


class CUSPID_OT_plan_selected(Planning):
    """Make a plan in which only the selected teeth move. The others stay where they are, and keep their target"""

    bl_idname = "cuspid.plan_selected"
    bl_label = "Plan Selected Only"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        chosen = [obj for obj in context.selected_objects if objects.is_tooth(obj) or objects.is_unclaimed(obj)]
        return no_teeth(context) or (None if any(map(moves, chosen)) else "Select the teeth to move, and unlock them")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return self.planned(context, 1, only_selected=True)


class CUSPID_OT_alternatives(Planning):
    """Sample several valid plans to choose from"""

    bl_idname = "cuspid.alternatives"
    bl_label = "Alternatives"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        sampling = context.scene.cuspid.method == "diffusion"
        return no_teeth(context) or (None if sampling else "Only the Diffusion method gives differing plans")

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        return self.planned(context, context.scene.cuspid.alternatives)


class CUSPID_OT_show_plan(Action):
    """Show the treatment on the timeline"""

    bl_idname = "cuspid.show_plan"
    bl_label = "Treatment"

    alternative: IntProperty(description="Counted from 0; -1 for the one last shown", default=-1, options={"SKIP_SAVE"})

    obstacle = staticmethod(no_plan)

    def act(self, context: bpy.types.Context) -> None:
        scene, case = context.scene, CaseRecord(context.scene)
        edits.settle(scene)
        if not (plans := treatment.stored_plans(scene)):
            raise BadInput("The start has changed since the plan was made. Plan again.")
        if self.alternative >= len(plans):
            raise BadInput(f"There is no alternative {self.alternative}. Choose from 0 to {len(plans) - 1}.")
        if self.alternative in (-1, case.chosen):
            treatment.show_plan(scene, plans[case.chosen])
        else:
            frame = scene.frame_current
            plans = [_keeping_choices(plan, plans[case.chosen]) for plan in plans]
            treatment.replace_plans(scene, plans, self.alternative)
            scene.frame_set(min(frame, scene.frame_end))


class CUSPID_OT_auto_setup(DiscardsTarget, Job):
    """Set the teeth up in a smooth arch and a normal bite, within the caps, as the target"""

    bl_idname = "cuspid.auto_setup"
    bl_label = "Auto Setup"

    discard: BoolProperty(
        name="Discard Corrections",
        description="Replace a target even if teeth were moved in it by hand",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    obstacle = staticmethod(no_teeth)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.discard |= self.is_interactive  # it runs only once the question has been answered
        return super().invoke(context, event)

    def steps(self, context: bpy.types.Context) -> Steps[None]:
        scene = context.scene
        teeth = yield from gather(context)
        if not self.discard and (corrected := edits.corrected_teeth(scene)):
            raise BadInput(
                f"The target of {fdi.listed(corrected)} was corrected by hand, and Auto Setup would discard that. "
                "Call it with discard=True, or press Clear Target first."
            )
        require_gaps_kept(settings := settings_of(scene), objects.crowns(scene))
        found = yield from backend.request("planning.setup", teeth=teeth, settings=settings)
        require_unchanged(scene, teeth)
        edits.set_target(scene, found["target"], automatic=True)
        edits.set_frames(scene, found["frames"])
        CaseRecord(scene).setup_notes = found["notes"] or None
        treatment.show_still(scene, "TARGET")


class CUSPID_OT_accept_attachment(Action):
    """Accept this attachment, or take it back. Accepted ones stand on the printed models"""

    bl_idname = "cuspid.accept_attachment"
    bl_label = "Accept Attachment"

    tooth: IntProperty(name="Tooth")

    obstacle = staticmethod(no_plan)

    def act(self, context: bpy.types.Context) -> None:
        plans, chosen = treatment.stored_plans(context.scene), CaseRecord(context.scene).chosen
        suggested = plans[chosen].attachments
        if not any(record["tooth"] == self.tooth for record in suggested):
            raise BadInput(f"No attachment is suggested for tooth {self.tooth}. Lower the thresholds and plan again.")
        toggled = [it | {"accepted": it["accepted"] != (it["tooth"] == self.tooth)} for it in suggested]
        plans[chosen] = replace(plans[chosen], attachments=toggled)
        treatment.drop_dependents(context.scene)
        treatment.store(context.scene, plans, chosen)


CLASSES = (
    CUSPID_OT_plan,
    CUSPID_OT_plan_selected,
    CUSPID_OT_alternatives,
    CUSPID_OT_show_plan,
    CUSPID_OT_auto_setup,
    CUSPID_OT_accept_attachment,
)
