"""A backend that this Blender starts, and that ends when this Blender does."""

import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from cuspid_shared.errors import BackendUnavailable
from cuspid_shared.files.scratch import temporary_folder
from cuspid_shared.wire.client import Steps
from cuspid_shared.wire.connection import Connection

START_S = 60.0
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def spawn(command: list[str], log: Path, **variables: str) -> subprocess.Popen[bytes]:
    """Run a program of another Python environment, without a console window, writing to `log`."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    try:
        with log.open("wb") as output:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment | {"PYTHONUTF8": "1"} | variables,
                creationflags=NO_WINDOW,
            )
    except OSError as error:
        raise BackendUnavailable(
            f"Cannot run {command[0]}: {error.strerror}. Install the backend in Cuspid's preferences, or correct its "
            "path there or in CUSPID_BACKEND."
        ) from error


def last_line(log: Path) -> str:
    lines = log.read_text("utf-8", "replace").strip().splitlines()
    return lines[-1].strip()[:300] if lines else ""


class Process:
    """`command` runs `cuspid`. The backend watches the pipe to its standard input, so it leaves even after a crash."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self._cleanup = ExitStack()
        self._folder = self._cleanup.enter_context(temporary_folder())
        self._connection_file = self._folder / "connection.json"
        self.log = self._folder / "backend.log"
        arguments = ["serve", "--exit-with-parent", "--connection-file", str(self._connection_file)]
        try:
            self._child = spawn([*command, *arguments], self.log, TMPDIR=str(self._folder))
        except BackendUnavailable:
            self._cleanup.close()
            raise
        self.pid = self._child.pid

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def listening(self) -> Steps[Connection]:
        deadline = time.monotonic() + START_S
        while not self._connection_file.exists():
            if not self.is_running or time.monotonic() > deadline:
                raise BackendUnavailable(
                    f"The backend did not start ({last_line(self.log) or 'it said nothing'}). "
                    "Run `cuspid doctor`, or install the backend again in Cuspid's preferences."
                )
            yield 0.0, "Starting the backend"
            yield None
        return Connection.load(self._connection_file)

    def stop(self) -> None:
        try:
            self._child.communicate(timeout=0.08)  # closes the pipe
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        self._cleanup.close()
