"""`cuspid serve` and `cuspid doctor`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    connection_file: Annotated[
        Path, typer.Option(help="Where the address and keys are written. Its keys are kept; delete it for new ones.")
    ] = Path(typer.get_app_dir("cuspid")) / "connection.json",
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

    server = Server(connection_file, host, port)
    leave = lifetime.begin(exit_with_parent)
    print(f"Listening on {server.connection.address}. Connection file: {connection_file}", flush=True)
    if warm_up:
        lifetime.warm_up_in_background()
    try:
        server.serve()
    except KeyboardInterrupt:
        leave()
