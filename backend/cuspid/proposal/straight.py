"""Straight lines and shortest turns: at an even pace for `interpolate`, and timed by the pattern for `optimize`."""

from dataclasses import replace

from ..course import Course, Motion
from .patterns import timing


def propose(course: Course, count: int) -> list[Motion]:
    settings = course.settings
    if settings.method == "interpolate":
        course = replace(course, settings=replace(settings, pattern="simultaneous"))
    timed = timing(course)
    return [
        (timed.within(dict.fromkeys(course.arches, settings.stages)) if settings.stages else timed).motion()
    ] * count
