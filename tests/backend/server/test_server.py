import os
import signal
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from cuspid.server.keys import Keys
from cuspid.server.loop import WORKERS
from cuspid.server.store import new_store
from cuspid_shared.errors import BackendUnavailable, BadInput, CuspidError
from cuspid_shared.mesh import Mesh
from cuspid_shared.wire import messages, packets
from cuspid_shared.wire.client import Client, finish
from cuspid_shared.wire.connection import Connection

posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals or permission bits")


def some_mesh(seed, triangles=10):
    vertices = np.random.default_rng(seed).normal(size=(3 * triangles, 3)).astype(np.float32)
    return Mesh(vertices, np.arange(3 * triangles, dtype=np.int32).reshape(-1, 3))


def begun(client, name):
    """A job that runs until it is stopped, once its progress has arrived."""
    steps = client.request("probe.wait", name=name)
    while next(steps) != (0.5, name):
        time.sleep(0.001)
    return steps


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def raw_socket(backend):
    with zmq.Context.instance().socket(zmq.DEALER) as socket:
        keys = backend.connection
        socket.linger, socket.rcvtimeo, socket.curve_serverkey = 0, 30_000, keys.server_key.encode()
        socket.curve_publickey, socket.curve_secretkey = keys.client_key.encode(), keys.client_secret.encode()
        socket.connect(keys.address)
        yield socket


def answer_on(socket):
    while (packet := packets.unpack(socket.recv()))["kind"] == "progress":
        pass
    return packet


def test_a_mesh_is_sent_once(client):
    mesh, parts_sent = some_mesh(0, triangles=100_000), []
    for _ in range(2):
        doing = []
        assert (
            client.call("probe.echo", lambda share, text, doing=doing: doing.append(text), value=mesh).hash == mesh.hash
        )
        parts_sent.append(doing.count("Sending"))
    assert parts_sent[0] > 4 and parts_sent[1] == 1


def test_the_store_forgets_the_least_recently_used():
    store, (first, second, third) = new_store(capacity_bytes=3500), map(some_mesh, range(3))
    store.add({first.hash: first}), store.add({second.hash: second}), store.get(first.hash)
    store.add({third.hash: third})
    assert [store.get(mesh.hash) for mesh in (first, second, third)] == [first, None, third]


def test_cancelling_stops_the_handler_and_the_next_request_works(client):
    begun(client, "cancelled").close()
    eventually(lambda: "cancelled" not in client.call("probe.running")["waiting"])


def test_the_job_of_a_client_that_has_gone_is_stopped(backend, client):
    with backend.client() as leaving:
        steps = begun(leaving, "orphan")
    eventually(lambda: "orphan" not in client.call("probe.running")["waiting"])
    with pytest.raises(BackendUnavailable):
        finish(steps)


def test_long_jobs_do_not_starve_other_clients(backend, client):
    with backend.client() as first, backend.client() as second:
        jobs = [begun(first, "one"), begun(second, "two")]
        assert client.call("probe.running")["waiting"] == ["one", "two"]
        for job in jobs:
            job.close()


def test_a_new_client_shakes_hands_while_every_worker_is_busy(backend):
    with ExitStack() as running:
        for number in range(WORKERS):
            running.callback(begun(running.enter_context(backend.client()), f"busy {number}").close)
        steps = running.enter_context(backend.client()).request("status.hello")
        while next(steps) != (0.0, "Waiting for other users' jobs"):
            time.sleep(0.001)
        steps.close()


def test_pieces_arrive_in_order_and_wait_for_a_slow_client(backend, client):
    pieces = []
    with backend.client() as watcher:
        steps = client.request(
            "probe.count", lambda piece: pieces.append((piece, watcher.call("probe.running"))), to=20
        )
        assert finish(steps) == "counted"
    assert [piece for piece, _ in pieces] == list(range(20))
    assert all(seen["counted"] <= piece + 2 for piece, seen in pieces)


@pytest.mark.parametrize(
    ("method", "kind", "message"),
    [
        ("probe.fail", CuspidError, "ZeroDivisionError.*cuspid doctor"),
        ("probe.time", BadInput, "no method"),
        ("os.system", BadInput, "no method"),
        ("probe.echo", BadInput, "missing a required argument"),
    ],
)
def test_a_failed_request_is_a_typed_error_and_the_next_one_works(client, method, kind, message):
    with pytest.raises(kind, match=message):
        client.call(method)
    assert client.call("probe.echo", value=1) == 1


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([b""], "malformed"),
        ([b"\xc1 not msgpack"], "malformed"),
        ([b"two", b"frames"], "malformed"),
        ([msgpack.packb({"protocol": 0, "version": "0.0.1"})], "same version"),
        ([packets.pack("request", 1, size=1 << 40, data=b"")], "the most is 1280 MB"),
        ([packets.pack("request", 1, size=1, data=b"too long")], "longer than it says"),
        (list(packets.parts("request", 1, messages.encode([1, 2]))), "not a method"),
    ],
    ids=range(7),
)
def test_malformed_and_oversized_packets_are_answered(raw_socket, frames, message):
    raw_socket.send_multipart(frames)
    assert message in answer_on(raw_socket)["message"]
    raw_socket.send(*packets.parts("request", 2, messages.encode({"method": "status.hello", "arguments": {}})))
    assert answer_on(raw_socket)["kind"] == "result"


def test_an_oversized_frame_costs_only_its_sender_the_connection(raw_socket, client):
    with raw_socket.get_monitor_socket(zmq.Event.DISCONNECTED) as events:
        raw_socket.send(bytes(8 * packets.PART_BYTES))
        assert events.poll(30_000)
        raw_socket.disable_monitor()
    assert client.call("probe.echo", value=1) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap another process's memory")
def test_oversized_input_is_refused_under_a_memory_cap(own_backend):
    import resource

    with own_backend.client() as client:
        assert client.call("probe.echo", value=1) == 1
        pages = int(Path(f"/proc/{own_backend.process.pid}/statm").read_text().split()[0])
        resource.prlimit(
            own_backend.process.pid, resource.RLIMIT_AS, [pages * resource.getpagesize() + (200 << 20)] * 2
        )
        with pytest.raises(CuspidError, match="memory"):
            client.call("probe.echo", value=np.zeros(400 << 20, np.uint8))
        assert client.call("probe.echo", value=2) == 2


def test_too_many_meshes_are_refused_before_any_is_sent(client):
    with pytest.raises(BadInput, match="Select only the teeth"):
        client.call("probe.echo", value=[some_mesh(1)] * 1001)


def test_a_client_without_the_keys_gets_nothing(backend):
    public, secret = (key.decode() for key in zmq.curve_keypair())
    for wrong in ({"client_key": public, "client_secret": secret}, {"server_key": public}):
        stranger = Client(replace(backend.connection, **wrong))
        with stranger, pytest.raises(BackendUnavailable, match="refused these keys"):
            stranger.call("status.hello")
    with zmq.Context.instance().socket(zmq.DEALER) as plain:
        plain.linger = 0
        plain.connect(backend.connection.address)
        plain.send(*packets.parts("request", 1, messages.encode({"method": "status.hello", "arguments": {}})))
        assert not plain.poll(300)


@posix_only
def test_the_keys_are_private_and_keys_that_others_could_read_are_not_used_again(tmp_path):
    file = tmp_path / "connection.json"
    (keys := Keys.kept_with(file)).publish(file, "127.0.0.1", 5555)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
    assert keys.server_secret not in file.read_text()
    file.chmod(0o644)
    with pytest.raises(BadInput, match="others can read it"):
        Keys.kept_with(file)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 2}'])
def test_a_damaged_connection_file_is_named_and_not_overwritten(tmp_path, text):
    (file := tmp_path / "connection.json").write_text(text)
    for read in (Connection.load, Keys.kept_with):
        with pytest.raises(BadInput, match="Cannot read the connection file"):
            read(file)


def test_a_port_in_use_is_named(backend, run_cuspid, tmp_path):
    done = run_cuspid("serve", "--port", backend.connection.port, "--connection-file", tmp_path / "second.json")
    assert done.returncode == 2 and "Cannot listen" in done.stderr and not list(tmp_path.iterdir())


def test_killed_then_unreachable_then_restarted(own_backend):
    with own_backend.client() as client:
        steps = begun(client, "doomed")
        own_backend.process.kill()
        with pytest.raises(BackendUnavailable, match="stopped during the job"):
            finish(steps)
        own_backend.stop()
        with pytest.raises(BackendUnavailable, match="No backend is listening"):
            client.call("status.hello")
        for _ in range(2):  # the second time the client has not noticed that it was gone
            own_backend.start()
            assert client.call("probe.echo", value=some_mesh(0)).hash == some_mesh(0).hash
            assert own_backend.stop() == 0  # it leaves when its parent's pipe closes


@posix_only
def test_a_backend_that_never_answers_is_given_up_on(own_backend):
    with own_backend.client() as client:
        steps = begun(client, "frozen")
        own_backend.process.send_signal(signal.SIGSTOP)
        client.patience_s = 0.3
        with pytest.raises(BackendUnavailable, match=r"has not answered for 0\.3 s"):
            finish(steps)
        own_backend.process.send_signal(signal.SIGCONT)
        client.patience_s = 30
        assert client.call("probe.echo", value=1) == 1
