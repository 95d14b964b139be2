"""Completing a file whose plan has no record of what it was planned from: a studio scene, or one of release 0.1.0."""

import re
from contextlib import suppress
from dataclasses import replace

import bpy

from cuspid_shared.errors import CuspidError
from cuspid_shared.plan import Plan

from .delivery import gums
from .scene import objects, outdated, records, treatment
from .scene.properties import fields_for
from .scene.records import CaseRecord


@bpy.app.handlers.persistent
def _after_opening(*arguments: object) -> None:
    for scene in bpy.data.scenes:
        with suppress(CuspidError):  # the panel and the buttons meet it again, and report it
            records.require_known_format(scene)
            if not (scene.library or CaseRecord(scene).planned_from) and (plan := treatment.stored_plan(scene)):
                _complete(scene, plan)


def _complete(scene: bpy.types.Scene, plan: Plan) -> None:
    # A field that was never set shows today's default, which need not be what the plan was made with. The plan's locks
    # are left out, since they include the teeth that were merely not selected.
    for group, name, value in fields_for(scene, replace(plan.settings, lock=())):
        if not group.is_property_set(name):
            setattr(group, name, value)
    for obj in objects.tooth_objects(scene):
        obj.cuspid.lock &= not obj.cuspid.extract  # the plan took no notice of such a lock
    for obj in gums.added_objects(scene):
        if obj.hide_select:
            named = re.match(r"Attachment (\d\d)", obj.data.name)
            gums.make_clickable(scene, obj, int(named[1]) if named else None)
    case = CaseRecord(scene)
    case.keyed_at = case.placement
    outdated.planned_from(scene, plan).store(scene)


def register() -> None:
    bpy.app.handlers.load_post.append(_after_opening)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_after_opening)
