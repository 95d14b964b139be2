"""The client: one request at a time, as a generator that never blocks, so that a window can drive it."""

import time
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar

import zmq
from zmq.utils.monitor import recv_monitor_message

from ..errors import BackendUnavailable, BadInput
from ..progress import Progress, silent
from . import messages, packets
from .connection import Connection

T = TypeVar("T")
# Work done a little at a time. It yields the share done and what is being done, or None while it only waits.
Steps = Generator[tuple[float, str] | None, None, T]

PATIENCE_S = 30.0
# ZeroMQ hangs up on a handshake after 30 s, which looks like a refusal, so a slow one is begun again before that.
HANDSHAKE_S = 20.0
_REFUSALS = zmq.Event.HANDSHAKE_FAILED_AUTH | zmq.Event.HANDSHAKE_FAILED_PROTOCOL | zmq.Event.HANDSHAKE_FAILED_NO_DETAIL


def finish(steps: Steps[T], progress: Progress = silent) -> T:
    """Run the steps to their end, blocking."""
    try:
        while True:
            if status := next(steps):
                progress(*status)
            else:
                time.sleep(0.001)
    except StopIteration as end:
        result: T = end.value
        return result
    finally:
        steps.close()


class Client:
    """`patience_s` is how long the backend may be silent; while it works it sends a heartbeat every second."""

    def __init__(self, connection: Connection, patience_s: float = PATIENCE_S) -> None:
        self.connection = connection
        self.patience_s = patience_s
        self._link: _Link | None = None
        self._request_id = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def call(self, method: str, progress: Progress = silent, **arguments: Any) -> Any:
        """The result of a request, blocking."""
        return finish(self.request(method, **arguments), progress)

    def request(self, method: str, on_piece: Callable[[Any], object] | None = None, **arguments: Any) -> Steps[Any]:
        """Steps that end in the handler's result; closing them cancels it. `on_piece` gets what the handler yields."""
        if self._link and not self._link.is_open():  # the backend went away between requests, and may be back
            self.close()
        self._request_id += 1
        request_id = self._request_id
        link = yield from self._connected()
        wanted: set[str] = set()
        request = {"method": method, "arguments": arguments}

        def is_wanted(item: messages.Hashed) -> bool:
            return item.hash in wanted

        try:
            while True:
                for part in packets.parts("request", request_id, messages.encode(request, is_wanted)):
                    yield from link.send(part, self.patience_s)
                    yield 0.0, "Sending"
                missing, result = yield from self._answer(link, request_id, on_piece)
                if not missing:
                    return result
                if wanted >= missing:
                    raise messages.malformed("the backend asks for meshes that it was sent")
                wanted |= missing
        except BackendUnavailable:
            self.close()
            raise
        except BaseException:
            link.offer(packets.pack("cancel", request_id))
            raise

    def _connected(self) -> Steps["_Link"]:
        """A backend that is busy for other clients is as slow to shake hands as to answer, and gets as long."""
        if self._link:
            return self._link
        start = time.monotonic()
        link = self._link = _Link(self.connection)
        try:
            while not link.has_shaken_hands():
                if time.monotonic() - start > self.patience_s:
                    raise link.silence(self.patience_s)
                if time.monotonic() - link.made_at > HANDSHAKE_S:
                    link.close()
                    link = self._link = _Link(self.connection)
                yield None
        except BaseException:
            self.close()
            raise
        return link

    def _answer(
        self, link: "_Link", request_id: int, on_piece: Callable[[Any], object] | None
    ) -> Steps[tuple[set[str], Any]]:
        """The hashes of the meshes that the backend lacks, or else the result."""
        assembly = packets.Assembly()
        status = 0.0, "Working"
        while True:
            packet = packets.unpack((yield from link.receive(self.patience_s)))
            if not packets.concerns(packet, request_id):
                continue
            match packet["kind"]:
                case "progress":
                    status = packet["share"], packet["doing"]
                case "missing":
                    return set(map(str, packet["hashes"])), None
                case "error":
                    raise packets.error_of(packet)
                case "result" if (message := assembly.add(packet)) is not None:
                    return set(), messages.decode(message)
                case "piece" if (message := assembly.add(packet)) is not None:
                    if on_piece:
                        on_piece(messages.decode(message))
                    yield from link.send(packets.pack("taken", request_id), self.patience_s)
            yield status


class _Link:
    """One encrypted connection. It is never made again behind the client's back, so a lost request is noticed."""

    def __init__(self, connection: Connection) -> None:
        self._address = connection.address
        self._shook_hands, self.made_at = False, time.monotonic()
        context: zmq.SyncContext = zmq.Context.instance()
        self._socket = context.socket(zmq.DEALER)
        self._socket.linger = 0
        self._socket.sndhwm = 16
        self._socket.reconnect_ivl = -1
        self._socket.maxmsgsize = 2 * packets.MAX_PACKET_BYTES
        self._socket.curve_serverkey = connection.server_key.encode()
        self._socket.curve_publickey = connection.client_key.encode()
        self._socket.curve_secretkey = connection.client_secret.encode()
        watched = zmq.Event.HANDSHAKE_SUCCEEDED | zmq.Event.DISCONNECTED | zmq.Event.CLOSED | _REFUSALS
        self._events = self._socket.get_monitor_socket(watched, f"inproc://cuspid-{id(self)}-{time.monotonic_ns()}")
        try:
            self._socket.connect(self._address)
        except zmq.ZMQError as error:
            self.close()
            raise BadInput(f"{self._address} is not an address. Correct the host in the connection file.") from error

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()
            self._events.close(linger=0)
            self._socket.close()

    def is_open(self) -> bool:
        try:
            self._require_open()
        except BackendUnavailable:
            return False
        return True

    def has_shaken_hands(self) -> bool:
        self._require_open()
        return self._shook_hands

    def offer(self, packet: bytes) -> bool:
        """Send the packet if there is room for it."""
        try:
            self._socket.send(packet, zmq.NOBLOCK, copy=False)
        except zmq.ZMQError:
            return False
        return True

    def send(self, packet: bytes, patience_s: float) -> Steps[None]:
        yield from self._until(lambda: self.offer(packet), patience_s)

    def receive(self, patience_s: float) -> Steps[bytes]:
        yield from self._until(lambda: self._socket.poll(0), patience_s)
        return self._socket.recv()

    def silence(self, patience_s: float) -> BackendUnavailable:
        return BackendUnavailable(
            f"The backend at {self._address} has not answered for {patience_s:g} s. "
            "Check that it is running and can be reached, then try again."
        )

    def _until(self, done: Callable[[], object], patience_s: float) -> Steps[None]:
        start = time.monotonic()
        while self._socket.closed or not done():
            self._require_open()
            if time.monotonic() - start > patience_s:
                raise self.silence(patience_s)
            yield None

    def _require_open(self) -> None:
        if self._socket.closed:
            raise BackendUnavailable("The backend was stopped during the job. Try again.")
        while self._events.poll(0):
            event = recv_monitor_message(self._events)["event"]
            if event == zmq.Event.HANDSHAKE_SUCCEEDED:
                self._shook_hands = True
            elif self._shook_hands:
                raise BackendUnavailable(f"The backend at {self._address} stopped during the job. Try again.")
            elif event == zmq.Event.CLOSED:
                raise BackendUnavailable(
                    f"No backend is listening at {self._address}. Start `cuspid serve` there, and check the firewall."
                )
            else:
                raise BackendUnavailable(
                    f"The backend at {self._address} refused these keys. Get a new copy of its connection file."
                )
