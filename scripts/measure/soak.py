"""Send one backend 500 requests from four client processes, and show that its memory stays flat. Linux and macOS.

Each client plans new cases, plans them again, shapes crowns, cancels jobs and sends bad input. Every new case has
meshes that the backend has not seen, so its caches fill and must then give way.
"""

import argparse
import itertools
import multiprocessing
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cuspid.crowns.shaping import shape_of
from cuspid.simulation.cases import simulate
from cuspid_shared import rigid
from cuspid_shared.errors import BadInput
from cuspid_shared.mesh import Mesh
from cuspid_shared.settings import Settings
from cuspid_shared.wire.client import Client
from cuspid_shared.wire.connection import Connection

CLIENTS = 4
MOST_GROWTH = 1.1  # from the middle of the run to its end


def outcomes(client: Client, seed: int) -> Iterator[str]:
    """Makes one request for each outcome that it gives, without end."""
    case, random = simulate(800_000 + seed, malocclusions=("spacing",)).case(), np.random.default_rng(seed)
    while True:
        lying = rigid.from_vector(random.normal(size=6))
        # Unwelded, as STL files are: such meshes fill the backend's store early in the run.
        corners = {tooth: mesh.moved(lying).vertices[mesh.faces].reshape(-1, 3) for tooth, mesh in case.teeth.items()}
        teeth = {tooth: Mesh(own, np.arange(len(own), dtype=np.int32).reshape(-1, 3)) for tooth, own in corners.items()}
        target = {tooth: lying @ motion @ rigid.inverse(lying) for tooth, motion in (case.target or {}).items()}
        arguments: dict[str, Any] = {"teeth": teeth, "target": target, "settings": Settings()}
        for which in ("first", "repeated"):
            yield f"{which} plan, {'valid' if client.call('planning.plan', **arguments)[0].valid else 'NOT VALID'}"
        steps = client.request("planning.plan", **arguments)
        for _ in itertools.takewhile(lambda status: not status or status[1] == "Sending", steps):
            pass
        steps.close()
        yield "cancelled"
        try:
            client.call("planning.plan", teeth=teeth, target=target, settings=Settings(lock=(18,)))
        except BadInput:
            yield "refused"
        for tooth in (11, 14, 36, 43):
            client.call("crowns.mesh", shape=shape_of(tooth, random.normal(size=16)).to_record(), model=None)
            yield "crown"


def work(connection: Connection, seed: int, count: int, done: "multiprocessing.Queue[str]") -> None:
    with Client(connection) as client:
        for outcome in itertools.islice(outcomes(client, seed), count):
            done.put(outcome)


def resident_mb(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=500)
    each = parser.parse_args().requests // CLIENTS
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "connection.json")
        command = [sys.executable, "-m", "cuspid", "serve", "--exit-with-parent", "--connection-file", str(file)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as backend:
            assert backend.stdout and backend.stdout.readline()
            processes = multiprocessing.get_context("spawn")
            done, counts, memory_mb = processes.Queue(), Counter[str](), []
            for seed in range(CLIENTS):
                processes.Process(target=work, args=(Connection.load(file), seed, each, done), daemon=True).start()
            for _ in range(CLIENTS * each):
                counts[done.get(timeout=120)] += 1
                memory_mb.append(resident_mb(backend.pid))
    peaks_mb = [part.max() for part in np.array_split(memory_mb, 10)]
    print(*(f"{count} {outcome}" for outcome, count in counts.items()), sep="; ")
    print("Peak memory in each tenth of the run, MB:", *(f"{peak:.0f}" for peak in peaks_mb))
    sys.exit(0 if peaks_mb[-1] < MOST_GROWTH * peaks_mb[4] else "The memory grew.")


if __name__ == "__main__":
    main()
