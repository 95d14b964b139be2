"""Straight lines and shortest turns."""

from ..course import Course, Motion


def propose(course: Course, count: int) -> list[Motion]:
    given = course.settings.stages
    return [course.straight(dict.fromkeys(course.arches, given) if given else course.whole_stages(course.need))] * count
