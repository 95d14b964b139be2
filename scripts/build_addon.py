"""Builds the Blender extension, dist/cuspid-VERSION.zip. It needs only Python, pip and the network."""

import argparse
import base64
import hashlib
import json
import runpy
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
ADDON, SHARED = ROOT / "blender_addon" / "cuspid_blender", ROOT / "shared" / "cuspid_shared"
VERSION = runpy.run_path(str(SHARED / "__init__.py"))["__version__"]

LIBRARIES = ("pyzmq==27.3.0", "msgpack==1.2.4")
PYTHONS = ("3.11", "3.13")  # of Blender 4.2 to 5.0, and of later ones
PLATFORMS = {"linux-x64": "manylinux_2_28_x86_64", "windows-x64": "win_amd64", "macos-arm64": "macosx_11_0_arm64"}


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps"], check=True)


def library_wheels() -> list[Path]:
    """Downloaded once, into build/."""
    wanted = hashlib.sha256(repr((LIBRARIES, PYTHONS, PLATFORMS)).encode()).hexdigest()[:8]
    folder = ROOT / "build" / f"wheels-{wanted}"
    if not (complete := folder / "complete").exists():
        for platform in PLATFORMS.values():
            for python in PYTHONS:
                options = ("--only-binary=:all:", f"--platform={platform}", f"--python-version={python}")
                pip("download", *LIBRARIES, *options, "--dest", folder)
        complete.touch()
    return sorted(folder.glob("*.whl"))


def sources(package: Path, base: Path) -> dict[str, bytes]:
    return {file.relative_to(base).as_posix(): file.read_bytes() for file in sorted(package.rglob("*.py"))}


def shared_wheel(folder: Path, build_hash: str) -> Path:
    """Blender keeps an installed wheel while its version is unchanged, so the version carries a hash."""
    version = f"{VERSION}+h{build_hash}"
    info = f"cuspid_shared-{version}.dist-info"
    files = sources(SHARED, SHARED.parent) | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: cuspid_shared\nVersion: {version}\nLicense: MIT\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nGenerator: cuspid\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = "".join(
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
        for name, data in files.items()
    )
    wheel = folder / f"cuspid_shared-{version}-py3-none-any.whl"
    write_zip(wheel, files | {f"{info}/RECORD": f"{record}{info}/RECORD,,\n".encode()})
    return wheel


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data, zipfile.ZIP_STORED if name.endswith(".whl") else zipfile.ZIP_DEFLATED)


def build(destination: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        pip("wheel", ROOT, "--wheel-dir", scratch)
        backend = next(Path(scratch).glob("cuspid-*.whl"))  # it holds all three packages, so its hash covers them
        wheels = [*library_wheels(), shared_wheel(Path(scratch), hashlib.sha256(backend.read_bytes()).hexdigest()[:12])]
        added = {"version": VERSION, "platforms": list(PLATFORMS), "wheels": [f"./wheels/{it.name}" for it in wheels]}
        manifest = (ADDON / "blender_manifest.toml").read_text("utf-8")
        manifest += "".join(f"{key} = {json.dumps(value)}\n" for key, value in added.items())
        files = sources(ADDON, ADDON) | {"blender_manifest.toml": manifest.encode()}
        files |= {f"wheels/{wheel.name}": wheel.read_bytes() for wheel in wheels}
        files |= {f"backend/{backend.name}": backend.read_bytes()}
        files |= {licence.name: licence.read_bytes() for licence in ADDON.parent.glob("LICENSE*")}
    destination.mkdir(parents=True, exist_ok=True)
    write_zip(extension := destination / f"cuspid-{VERSION}.zip", files)
    return extension


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--out", type=Path, default=ROOT / "dist", help="the folder to write it to")
    print(build(parser.parse_args().out))
