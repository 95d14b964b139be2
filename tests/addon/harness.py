"""Runs in a Python that has only bpy: installs the zip into the clean profile, then plays the scenarios asked for."""

import importlib
import importlib.util
import json
import sys
import traceback

import bpy

ANSWER = "scenario:"


def main(extension):
    assert not importlib.util.find_spec("zmq"), "a pyzmq in the environment would hide the bundled one"
    bpy.ops.extensions.package_install_files(filepath=extension, repo="user_default", enable_on_install=True)
    for line in sys.stdin:
        module, name = line.split()
        try:
            bpy.ops.wm.read_homefile(use_empty=True)
            getattr(importlib.import_module(f"scenarios.{module}"), name)()
            failure = ""
        except Exception:
            failure = traceback.format_exc()
        print(f"\n{ANSWER}{json.dumps(failure)}", flush=True)


main(sys.argv[1])
