"""What a handler is given beside the request's arguments."""

from typing import NamedTuple

from cuspid.workspace import Workspace
from cuspid_shared.progress import Progress


class Request(NamedTuple):
    progress: Progress
    workspace: Workspace  # the server's, which all its clients share
