"""Who is let in. ZeroMQ asks at each handshake, by its protocol ZAP (rfc.zeromq.org/spec/27)."""

import hmac

import zmq
from zmq.utils import z85

_ZAP = "inproc://zeromq.zap.01"


class Gate:
    """Admits the holders of one key to the servers of `context`. Call `answer` whenever `socket` is readable.

    pyzmq's own authenticator needs an event loop that Windows does not have by default.
    """

    def __init__(self, context: zmq.SyncContext, client_key: str) -> None:
        self._key = z85.decode(client_key.encode())
        self.socket = context.socket(zmq.REP)
        self.socket.linger = 0
        self.socket.bind(_ZAP)

    def server(self, secret: str) -> zmq.SyncSocket:
        """A ROUTER that encrypts everything, and asks this gate about each client."""
        socket = self.socket.context.socket(zmq.ROUTER)
        socket.curve_secretkey, socket.curve_server = secret.encode(), True
        socket.zap_domain, socket.linger = b"cuspid", 0
        return socket

    def answer(self) -> None:
        version, request, _domain, _address, _identity, mechanism, *credentials = self.socket.recv_multipart()
        admitted = mechanism == b"CURVE" and hmac.compare_digest(b"".join(credentials), self._key)
        self.socket.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])
