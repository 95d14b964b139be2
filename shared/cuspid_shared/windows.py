"""What a clean Windows lacks."""

import os
import sys
from pathlib import Path


def missing_runtime() -> str | None:
    """The cause and the remedy, if torch and libigl will not find their C++ library.

    Blender has a copy of its own that the backend cannot see, so loading it there would prove nothing.
    """
    places = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32"), Path(sys.base_prefix)
    if sys.platform != "win32" or any((place / "msvcp140.dll").exists() for place in places):
        return None
    return "Windows lacks msvcp140.dll. Install Microsoft's Visual C++ Redistributable (x64), and try again."
