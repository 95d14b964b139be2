"""`cuspid serve` and `cuspid doctor`."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cuspid.workspace import Workspace
from cuspid_shared.errors import CuspidError

app = typer.Typer()
CONNECTION_FILE = Path(typer.get_app_dir("cuspid")) / "connection.json"


@app.command()
def serve(
    connection_file: Annotated[
        Path, typer.Option(help="Where the address and keys are written. Its keys are kept; delete it for new ones.")
    ] = CONNECTION_FILE,
    host: Annotated[
        str, typer.Option(help="This machine's name or address on the network, to serve other machines.")
    ] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default the last one used, or any.")] = None,
    exit_with_parent: Annotated[bool, typer.Option(help="Exit when standard input closes.")] = False,
    warm_up: Annotated[bool, typer.Option(help="Load the planner and the models before they are asked for.")] = True,
) -> None:
    """Run the backend for Blender. Traffic is encrypted, and only holders of the connection file are let in."""
    from cuspid.server import lifetime
    from cuspid.server.loop import Server

    lifetime.share_one_heap()
    server = Server(connection_file, host, port)
    leave = lifetime.begin(exit_with_parent)
    print(f"Listening on {server.connection.address}. Connection file: {connection_file}", flush=True)
    if warm_up:
        lifetime.warm_up_in_background(server.workspace)
    try:
        server.serve()
    except KeyboardInterrupt:
        leave()


@app.command()
def doctor(
    connection_file: Annotated[
        Path | None, typer.Option(help="Examine the running backend that this file names, and not this installation.")
    ] = None,
) -> None:
    """Show the version, the device and the models, and try them out."""
    from cuspid.server.diagnosis import verdicts

    found: Iterable[tuple[str, str, bool]] = verdicts(Workspace())
    if connection_file:
        from cuspid_shared.wire.client import Client
        from cuspid_shared.wire.connection import Connection

        with Client(Connection.load(connection_file)) as client:
            found = client.call("status.diagnosis")
    faults = []
    for label, text, is_well in found:
        print(f"{'ok' if is_well else 'FAULT':6}{label}: {text}", flush=True)
        faults += [] if is_well else [f"{label}: {text}"]
    if not connection_file and not find_spec("bpy"):
        print("note  `cuspid render` and `cuspid demo` need bpy, from the extra `blender`. The add-on does not.")
    if faults:
        raise CuspidError(faults[0])
