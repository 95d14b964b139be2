import os
import subprocess
import sys
from pathlib import Path

import pytest

# Real dentitions and the outside judge are not part of the repository.
REFERENCE = Path(os.environ.get("CUSPID_REFERENCE", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def reference():
    """The folder that holds `data/` and `tools/`."""
    if not (REFERENCE / "data" / "cases").is_dir():
        pytest.skip("the reference data is absent; CUSPID_REFERENCE names its folder")
    return REFERENCE


@pytest.fixture(scope="session")
def real_case(reference, tmp_path_factory):
    """Writes a reference case once, and gives the folder that holds its `initial/` and `target/`."""
    written = {}

    def write(name, *options):
        if (name, options) not in written:
            folder = written[name, options] = tmp_path_factory.mktemp(name)
            tool = reference / "tools" / "make_case.py"
            subprocess.run([sys.executable, tool, name, folder, *options], check=True, capture_output=True)
        return written[name, options]

    return write


@pytest.fixture(scope="session")
def run_cuspid():
    """Runs the real command, and gives the finished process."""
    return lambda *args: subprocess.run(
        [sys.executable, "-m", "cuspid", *map(str, args)], capture_output=True, text=True
    )


@pytest.fixture(scope="session")
def torchrun_cuspid():
    """Runs the command in two processes that meet on loopback."""
    if sys.platform != "linux":
        pytest.skip("torchrun is tested on Linux")
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    return lambda *args: subprocess.run(
        [sys.executable, *launch, "-m", "cuspid", *args], capture_output=True, text=True
    )
