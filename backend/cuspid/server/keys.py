"""The backend's keys. They outlive a restart, so that clients' copies of the connection file stay good."""

import os
from dataclasses import dataclass
from pathlib import Path

import zmq

from cuspid_shared.errors import BadInput
from cuspid_shared.wire.connection import Connection, is_key, write_private


@dataclass(frozen=True, repr=False)
class Keys:
    server_secret: str
    client_secret: str
    port: int = 0  # where they were last served

    @classmethod
    def new(cls) -> "Keys":
        return cls(zmq.curve_keypair()[1].decode(), zmq.curve_keypair()[1].decode())

    @classmethod
    def kept_with(cls, connection_file: Path) -> "Keys":
        """The keys of an earlier run, or new ones where there is no connection file."""
        secret_file = _secret_file(connection_file)
        if not connection_file.exists():
            if secret_file.is_file() and not is_key(secret_file.read_text("utf-8", "replace")):
                raise BadInput(f"{secret_file} would be lost: it is not a key. Move it away, or choose another name.")
            return cls.new()
        earlier = Connection.load(connection_file)
        for file in (connection_file, secret_file):
            if not file.is_file() or not _is_private(file):
                raise BadInput(f"{file} is missing, or others can read it. Delete {connection_file} to get new keys.")
        secret = secret_file.read_text("utf-8", "replace")
        if not is_key(secret):
            raise BadInput(f"{secret_file} is damaged. Delete it and {connection_file} to get new keys.")
        return cls(secret, earlier.client_secret, earlier.port)

    @property
    def server_key(self) -> str:
        return _public(self.server_secret)

    @property
    def client_key(self) -> str:
        return _public(self.client_secret)

    def publish(self, connection_file: Path, host: str, port: int) -> Connection:
        connection = Connection(host, port, self.server_key, self.client_key, self.client_secret)
        write_private(_secret_file(connection_file), self.server_secret)
        connection.save(connection_file)
        return connection


def _public(secret: str) -> str:
    return zmq.curve_public(secret.encode()).decode()


def _secret_file(connection_file: Path) -> Path:
    return connection_file.with_name(connection_file.name + ".secret")


def _is_private(file: Path) -> bool:
    """Windows has no such bits: there a file is as private as its folder."""
    return os.name == "nt" or not file.stat().st_mode & 0o077
