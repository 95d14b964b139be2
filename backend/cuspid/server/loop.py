"""The server's loop. It only passes packets, so it stays responsive while worker threads do the work."""

import contextlib
import queue
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NoReturn

import zmq

from cuspid.workspace import Workspace
from cuspid_shared.errors import BadInput, CuspidError, Option
from cuspid_shared.wire import messages, packets

from .call import Call
from .gate import Gate
from .keys import Keys
from .store import new_store

LOOPBACK = "127.0.0.1"
WORKERS = 8  # each client has one request at a time, so this many clients never wait for one another
_TICK_S = 0.05


class Server:
    """Listens and writes the connection file when made, and answers once `serve` is called."""

    def __init__(self, connection_file: Path, host: str = LOOPBACK, port: int | None = None) -> None:
        keys = Keys.kept_with(connection_file)
        self._gate = Gate(zmq.Context(), keys.client_key)
        self._socket = self._gate.server(keys.server_secret)
        self._socket.router_mandatory = True  # sending to a client that has gone then fails, which cancels its job
        self._socket.maxmsgsize = 2 * packets.MAX_PACKET_BYTES
        self._socket.rcvhwm = 16
        self._socket.sndhwm = 2 * packets.MAX_MESSAGE_BYTES // packets.PART_BYTES
        self._socket.tcp_keepalive, self._socket.tcp_keepalive_idle = 1, 60
        port = keys.port if port is None else port
        try:
            self._socket.bind(f"tcp://{socket.gethostbyname(host)}:{port}")
            bound = int(self._socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
            self.connection = keys.publish(connection_file, socket.gethostname() if host == "0.0.0.0" else host, bound)
        except (zmq.ZMQError, OSError) as error:
            raise BadInput(
                f"Cannot listen on {host}, port {port}: {error.strerror}. "
                "Stop the backend that is using it, or choose another ",
                Option("host"),
                " or ",
                Option("port"),
                ".",
            ) from error

        self._store, self.workspace = new_store(), Workspace()
        self._workers = ThreadPoolExecutor(WORKERS, "cuspid-call")
        self._calls: dict[bytes, Call] = {}
        self._outbox: queue.SimpleQueue[tuple[bytes, bytes]] = queue.SimpleQueue()
        self._bell, self._bell_push = socket.socketpair()
        self._bell_push.setblocking(False)

    def serve(self) -> NoReturn:
        poller = zmq.Poller()
        poller.register(self._gate.socket, zmq.POLLIN)
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._bell.fileno(), zmq.POLLIN)
        next_tick = 0.0
        while True:
            ready = dict(poller.poll(round(1000 * (_TICK_S if self._calls else packets.HEARTBEAT_S))))
            if self._gate.socket in ready:
                self._gate.answer()
            if self._bell.fileno() in ready:
                self._bell.recv(4096)
            while not self._outbox.empty():
                self._send(*self._outbox.get())
            if self._socket in ready:
                client, *frames = self._socket.recv_multipart()
                self._receive(client, frames)
            if time.monotonic() > next_tick:
                self._report_progress()
                next_tick = time.monotonic() + _TICK_S

    def _receive(self, client: bytes, frames: list[bytes]) -> None:
        try:
            if len(frames) != 1:
                raise messages.malformed("a packet is one frame")
            packet = packets.unpack(frames[0])
        except CuspidError as error:
            self._forget(client)
            self._send(client, packets.pack_error(error))
            return
        call = self._calls.get(client)
        if packet["kind"] == "request":
            if not call or call.request_id != packet["id"] or call.started:
                self._forget(client)
                call = self._calls[client] = Call(
                    packet["id"], self._store, self.workspace, partial(self._post, client)
                )
            self._add_part(client, call, packet)
        elif call and (packet["kind"], packet["id"]) == ("taken", call.request_id):
            call.piece_taken()
        elif call and (packet["kind"], packet["id"]) == ("cancel", call.request_id):
            self._forget(client)

    def _add_part(self, client: bytes, call: Call, packet: packets.Packet) -> None:
        try:
            message = call.assembly.add(packet)
        except CuspidError as error:
            self._forget(client)
            self._send(client, packets.pack_error(error, call.request_id))
            return
        if message is not None:
            call.start(self._workers, message)

    def _report_progress(self) -> None:
        for client, call in list(self._calls.items()):
            if call.finished:
                self._forget(client)
            elif news := call.news():
                self._send(client, news)

    def _post(self, client: bytes, packet: bytes) -> None:
        """Send from a worker thread: a ZeroMQ socket belongs to one thread."""
        self._outbox.put((client, packet))
        with contextlib.suppress(BlockingIOError):  # it is ringing already
            self._bell_push.send(b"!")

    def _send(self, client: bytes, packet: bytes) -> None:
        try:
            self._socket.send_multipart([client, packet], zmq.NOBLOCK, copy=False)
        except zmq.ZMQError:  # the client has gone, or has stopped reading
            self._forget(client)

    def _forget(self, client: bytes) -> None:
        if call := self._calls.pop(client, None):
            call.cancel()
