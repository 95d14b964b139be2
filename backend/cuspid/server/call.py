"""One request, from its first part to its last answer."""

import inspect
import logging
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Executor
from typing import Any

from cuspid.workspace import Cache, Workspace
from cuspid_shared.errors import BadInput, Cancelled, CuspidError
from cuspid_shared.mesh import MAX_TRIANGLES_A_CASE, Mesh
from cuspid_shared.wire import messages, packets

from . import handlers
from .request import Request

log = logging.getLogger(__name__)
PIECES_AHEAD = 2  # how far a handler may run ahead of a slow client
MAX_MESHES = 1000


class Call:
    """The handler runs in a worker thread and answers through `post`; the server's loop sends its `news`."""

    def __init__(
        self, request_id: int, store: Cache[messages.Hashed], workspace: Workspace, post: Callable[[bytes], None]
    ) -> None:
        self.request_id = request_id
        self.assembly = packets.Assembly()
        self.started = self.finished = False
        self._status = self._status_told = 0.0, "Sending"
        self._told_at = time.monotonic()
        self._store, self._request = store, Request(self._progress, workspace)
        self._post = post
        self._cancelled = False
        self._room_for_pieces = threading.Semaphore(PIECES_AHEAD)

    def cancel(self) -> None:
        """The handler stops when it next reports progress."""
        self._cancelled = True
        self._room_for_pieces.release()

    def piece_taken(self) -> None:
        self._room_for_pieces.release()

    def news(self) -> bytes | None:
        """A progress packet, when the status has changed or a heartbeat is due."""
        status, now = self._status, time.monotonic()
        if status == self._status_told and now - self._told_at < packets.HEARTBEAT_S:
            return None
        self._status_told, self._told_at = status, now
        return packets.pack("progress", self.request_id, share=status[0], doing=status[1])

    def start(self, workers: Executor, message: memoryview) -> None:
        self.started = True
        self._status = 0.0, "Waiting for other users' jobs"
        workers.submit(self._run, message)

    def _run(self, message: memoryview) -> None:
        try:
            self._progress(0.0, "Loading")
            answer = self._answer(message)
        except CuspidError as error:
            answer = [packets.pack_error(error, self.request_id)]
        except MemoryError:
            failure = CuspidError("The backend ran out of memory. Decimate the meshes, or close other programs.")
            answer = [packets.pack_error(failure, self.request_id)]
        except Exception as error:
            log.exception("A request failed")
            failure = CuspidError(
                f"The backend failed ({type(error).__name__}: {error}). "
                "Run `cuspid doctor`, and if it finds nothing, report this with the backend's log."
            )
            answer = [packets.pack_error(failure, self.request_id)]
        for packet in answer:
            self._post(packet)
        self.finished = True

    def _answer(self, message: memoryview) -> list[bytes]:
        request, missing = self._decode(message)
        if missing:
            return [packets.pack("missing", self.request_id, hashes=missing)]
        match request:
            case {"method": str(method), "arguments": dict(arguments)}:
                handler = handlers.find(method)
            case _:
                raise messages.malformed("it is not a method and its arguments")
        try:
            inspect.signature(handler).bind(self._request, **arguments)
        except TypeError as error:
            raise messages.malformed(f"{method}: {error}") from error
        self._progress(0.0, "Working")
        result = handler(self._request, **arguments)
        if isinstance(result, Generator):
            result = self._stream(result)
        return list(packets.parts("result", self.request_id, messages.encode(result)))

    def _decode(self, message: memoryview) -> tuple[Any, list[str]]:
        """The request, and the hashes of the meshes that it names but the store lacks."""
        missing: list[str] = []
        meshes = triangles = 0

        def receive(sent: messages.Hashed | str) -> messages.Hashed | None:
            nonlocal meshes, triangles
            item = self._store.get(sent) if isinstance(sent, str) else sent
            meshes, triangles = meshes + 1, triangles + (len(item.faces) if isinstance(item, Mesh) else 0)
            if meshes > MAX_MESHES or triangles > 2 * MAX_TRIANGLES_A_CASE:  # a start and a target
                raise BadInput(
                    f"A case may have {MAX_TRIANGLES_A_CASE:,} triangles in {MAX_MESHES} objects. "
                    "Select only the teeth, or decimate them."
                )
            if item:
                self._store.add({item.hash: item})
            else:
                missing.append(str(sent)[:80])
            return item

        return messages.decode(message, receive), missing

    def _stream(self, pieces: Generator[Any, None, Any]) -> Any:
        try:
            while True:
                piece = next(pieces)
                self._room_for_pieces.acquire()
                self._require_wanted()
                for packet in packets.parts("piece", self.request_id, messages.encode(piece)):
                    self._post(packet)
        except StopIteration as end:
            return end.value
        finally:
            pieces.close()

    def _progress(self, share: float, doing: str) -> None:
        self._require_wanted()
        self._status = float(share), doing

    def _require_wanted(self) -> None:
        if self._cancelled:
            raise Cancelled("The job was cancelled.")
