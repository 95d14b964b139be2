"""What the backend can be asked. The method `planning.plan` is the function `plan` of the module `planning` here.

A handler is listed in its module's `__all__`. It takes a `Request` and the request's arguments, and returns what
`cuspid_shared.wire.messages` can encode; as a generator, it sends each thing that it yields as a piece. Handlers run
side by side in threads. The client may be on another machine, so they take contents and never paths.
"""

import pkgutil
import threading
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

from cuspid_shared.errors import BadInput

FEATURES = tuple(module.name for module in pkgutil.iter_modules(__path__))

# Two threads that import a large package at once can each be handed its half-built modules.
_importing = threading.Lock()
_loaded: dict[str, ModuleType] = {}


def load(feature: str) -> ModuleType:
    if feature not in _loaded:
        with nullcontext() if feature == "status" else _importing:  # it imports nothing large, and answers at once
            _loaded[feature] = import_module(f"{__name__}.{feature}")
    return _loaded[feature]


def find(method: str) -> Callable[..., Any]:
    feature, _, name = method.partition(".")
    if feature not in FEATURES or name not in load(feature).__all__:
        raise BadInput(f"The backend has no method '{method:.80}'. Install the same version of Cuspid at both ends.")
    handler: Callable[..., Any] = getattr(load(feature), name)
    return handler
