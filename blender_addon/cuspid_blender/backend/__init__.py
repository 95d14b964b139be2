"""The way to the backend. It is started when first needed, and again after it has died."""

import atexit
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import bpy

from cuspid_shared.errors import BackendUnavailable
from cuspid_shared.wire.client import PATIENCE_S, Client, Steps
from cuspid_shared.wire.connection import Connection

from . import install
from .process import Process

ADDON = __package__.rpartition(".")[0]
NOT_INSTALLED = "Install the backend, or name one in Cuspid's preferences"

process: Process | None = None
_clients: dict[Client, bool] = {}  # and whether each is busy


def preference(name: str, default: Any = "") -> Any:
    """The default where the package is used without being an enabled add-on."""
    addon = bpy.context.preferences.addons.get(ADDON)
    return getattr(addon.preferences, name) if addon else default


def connection_file() -> str:
    """The file of a backend that is already running, if the user has named one."""
    return "" if os.environ.get("CUSPID_BACKEND") else bpy.path.abspath(preference("connection_file"))


def command() -> list[str] | None:
    """How to run `cuspid`: what the user named, else what the add-on installed, else what is at hand."""
    if named := os.environ.get("CUSPID_BACKEND") or bpy.path.abspath(preference("executable")):
        return [named]
    if installed := install.installed_command():
        return installed
    if (package := find_spec("cuspid")) and package.origin:  # and not just a folder of that name
        return [sys.executable, "-P", "-m", "cuspid"]
    return [found] if (found := shutil.which("cuspid")) else None


def request(method: str, on_piece: Callable[[Any], object] | None = None, **arguments: Any) -> Steps[Any]:
    """Ask a handler of `cuspid.server.handlers`; use with `yield from`."""
    try:
        if file := connection_file():
            connection = _permitted(Connection.load(file))
        else:
            connection = yield from start().listening()
        with _free_client(connection) as client:
            return (yield from client.request(method, on_piece, **arguments))
    except BackendUnavailable:
        stop()  # one that has hung is replaced at the next request
        raise


def start() -> Process:
    """Returns at once."""
    global process
    if not (wanted := command()):
        raise BackendUnavailable(f"There is no backend. {NOT_INSTALLED}.")
    if not (process and process.is_running and process.command == wanted):
        stop()
        process = Process(wanted)
    return process


def wake() -> None:
    """Start the backend while the user is still choosing files. The request that needs it reports any failure."""
    with suppress(BackendUnavailable):
        if not connection_file():
            start()


def is_available() -> bool:
    return bool(connection_file() or command())


def stop() -> None:
    global process
    _disconnect()
    if process:
        process.stop()
        process = None


def _disconnect() -> None:
    while _clients:
        _clients.popitem()[0].close()


@contextmanager
def _free_client(connection: Connection) -> Iterator[Client]:
    """A slider and a job can both be waiting for an answer, and a client carries one request at a time."""
    if any(client.connection != connection for client in _clients):
        _disconnect()
    client = next((client for client, busy in _clients.items() if not busy), None) or Client(connection)
    client.patience_s = preference("patience_s", PATIENCE_S)
    _clients[client] = True
    try:
        yield client
    finally:
        if client in _clients:
            _clients[client] = False


def _permitted(connection: Connection) -> Connection:
    if connection.host not in ("127.0.0.1", "localhost") and not bpy.app.online_access:
        raise BackendUnavailable(
            f"The backend is on {connection.host}, and Blender's online access is off. "
            "Allow it under Preferences > System > Network."
        )
    return connection


def register() -> None:
    atexit.register(stop)


def unregister() -> None:
    atexit.unregister(stop)
    stop()
