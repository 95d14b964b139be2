"""The built zip, in a clean profile, against a real backend. The checks are in scenarios/, which run inside Blender."""

import ast
import zipfile
from pathlib import Path

import pytest

SCENARIOS = [
    (file.stem, node.name)
    for file in sorted(Path(__file__).with_name("scenarios").glob("*.py"))
    for node in ast.parse(file.read_text("utf-8")).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
]


@pytest.mark.parametrize(("module", "name"), SCENARIOS)
def test_scenario(blender, module, name):
    blender.play(module, name)


def test_the_zip_serves_three_platforms_and_both_pythons(extension):
    names = zipfile.ZipFile(extension).namelist()
    for library, pythons in (("pyzmq", ("cp311", "abi3")), ("msgpack", ("cp311", "cp313"))):
        for tags in ((python, platform) for python in pythons for platform in ("linux", "win_amd64", "macosx")):
            assert any(all(tag in name for tag in (library, *tags)) for name in names), (library, tags)
