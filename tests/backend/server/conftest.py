import subprocess
import sys

import pytest

from cuspid_shared.wire.client import Client
from cuspid_shared.wire.connection import Connection

# The real server, with one more feature whose handlers wait, stream and fail on demand. It runs as on Windows without
# tornado: pyzmq takes its Windows branch, and the default event loop counts as the proactor.
SERVER = """
import asyncio, sys, zmq.asyncio
sys.modules["tornado"] = None
asyncio.ProactorEventLoop = asyncio.SelectorEventLoop
zmq.asyncio._get_selector = zmq.asyncio._get_selector_windows
from cuspid.cli import main
from cuspid.server import handlers
handlers.__path__.append(sys.argv.pop(1))
handlers.FEATURES += ("probe",)
main()
"""
PROBE = """
import time
__all__ = ["count", "echo", "fail", "running", "wait"]
waiting, counted = set(), [0]

def echo(request, value):
    return value

def fail(request):
    return 1 / 0

def wait(request, name):
    waiting.add(name)
    try:
        while True:
            request.progress(0.5, name)
            time.sleep(0.005)
    finally:
        waiting.remove(name)

def count(request, to):
    for counted[0] in range(to):
        yield counted[0]
    return "counted"

def running(request):
    return {"waiting": sorted(waiting), "counted": counted[0]}
"""


class Backend:
    def __init__(self, folder):
        (folder / "probe.py").write_text(PROBE)
        self.folder, self.connection_file = folder, folder / "connection.json"
        self.start()

    def start(self):
        options = ["--no-warm-up", "--exit-with-parent", "--connection-file", self.connection_file]
        command = [sys.executable, "-c", SERVER, self.folder, "serve", *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout.readline().startswith("Listening on tcp://127.0.0.1:")
        self.connection = Connection.load(self.connection_file)

    def client(self, **options):
        return Client(self.connection, **options)

    def stop(self):
        self.process.stdin.close()
        self.process.stdout.close()
        return self.process.wait(30)


@pytest.fixture(scope="session")
def backend(tmp_path_factory):
    yield (running := Backend(tmp_path_factory.mktemp("backend")))
    running.stop()


@pytest.fixture
def own_backend(tmp_path):
    """One that a test may kill."""
    yield (running := Backend(tmp_path))
    running.process.kill()
    running.stop()


@pytest.fixture
def client(backend):
    with backend.client() as connected:
        yield connected
