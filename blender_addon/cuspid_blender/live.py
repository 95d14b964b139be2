"""Requests that follow a slider or the timeline. Only the latest matters, and none may hold up the window."""

import time
from collections.abc import Callable

import bpy

from cuspid_shared.errors import CuspidError
from cuspid_shared.wire.client import Steps, finish

from .job import redraw

POLL_S = 0.005


class Live:
    """Runs `work` now or, if it is still running, once more afterwards. `work` must hold no object across a yield.

    For `wait_s` the caller waits for the answer, so that a quick one is part of the same redraw and undo step.
    """

    def __init__(self, wait_s: float = 0.0) -> None:
        self.failure = ""  # of the last run, for the panel to show
        self._wait_s = wait_s
        self._running: Steps[None] | None = None
        self._next: Callable[[], Steps[None]] | None = None
        self._timer = self._advance  # Blender knows a timer by identity, and each `self._advance` is a new object

    def run(self, work: Callable[[], Steps[None]]) -> None:
        if bpy.app.background:  # timers never fire there
            finish(work())
            return
        self._next = work
        deadline = time.perf_counter() + self._wait_s
        while time.perf_counter() < deadline and self._advance():
            time.sleep(0.0005)
        if self._is_busy() and not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer)

    def stop(self) -> None:
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        if self._running:
            self._running.close()
        self._running = self._next = None

    def _is_busy(self) -> bool:
        return bool(self._running or self._next)

    def _advance(self) -> float | None:
        """Works until it has to wait; gives the time until the next turn, or None when all is done."""
        if not self._running and self._next:
            self._running, self._next = self._next(), None
        running, self._running = self._running, None
        failure, deadline = "", time.perf_counter() + 4 * POLL_S
        try:
            for status in running or ():
                if status is None or time.perf_counter() > deadline:
                    self._running = running
                    return POLL_S
        except CuspidError as error:
            failure = str(error)
        if failure != self.failure:
            self.failure = failure
            redraw()
        return POLL_S if self._next else None
