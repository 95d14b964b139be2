"""The connection file: where a backend listens, and the keys that let a client in."""

import json
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from zmq.utils import z85

from ..errors import BadInput

FORMAT = 1


@dataclass(frozen=True)
class Connection:
    """The keys are CURVE keys in Z85 text. The backend's own secret key is never in this file."""

    host: str
    port: int
    server_key: str
    client_key: str
    client_secret: str = field(repr=False)

    @property
    def address(self) -> str:
        return f"tcp://{self.host}:{self.port}"

    def save(self, path: Path) -> None:
        write_private(path, json.dumps({"format": FORMAT, **asdict(self)}, indent=1))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Connection":
        try:
            with Path(path).open("rb") as file:
                fields = json.loads(file.read(4096))
            if fields.pop("format") != FORMAT:
                raise ValueError("it is from another version of Cuspid")
            connection = cls(**fields)
            keys = (connection.server_key, connection.client_key, connection.client_secret)
            if not (all(map(is_key, keys)) and type(connection.port) is int and 0 < connection.port < 65536):
                raise ValueError("its keys or its port are damaged")
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = getattr(error, "strerror", error)
            raise BadInput(
                f"Cannot read the connection file {path}: {cause}. Give the file that `cuspid serve` wrote."
            ) from error
        return connection


def is_key(text: str) -> bool:
    return len(text) == 40 and set(text.encode()) <= set(z85.Z85CHARS)


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read. It appears whole, so that a waiting client may read it at once."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not mkstemp: on Windows it retries a forbidden folder two billion times.
        scratch = path.with_name(f".cuspid-{secrets.token_hex(8)}")
        with os.fdopen(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            file.write(text)
        scratch.replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose a folder that is writable.") from error
