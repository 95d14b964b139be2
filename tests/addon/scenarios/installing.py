"""The backend's installation, as far as it goes without a download."""

import os
import sys
from unittest import mock

import bpy
from bl_ext.user_default.cuspid import backend
from bl_ext.user_default.cuspid.backend import install

from cuspid_shared.wire.client import finish

from .common import imported, ops, refused


def test_installing_needs_online_access_and_consent_and_a_failure_leaves_no_backend():
    for repository in bpy.context.preferences.extensions.repos:
        repository.enabled &= not repository.use_remote_url
    offline = {
        "CUSPID_BACKEND": "",
        "PATH": "",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": "",
        "PIP_CONFIG_FILE": os.devnull,
    }
    with mock.patch.dict(os.environ, offline):
        with refused("Install the backend"):
            imported()
        with refused("Allow online access"):
            ops.install_backend(consent=True, pytorch_index=False)
        bpy.context.preferences.system.use_online_access = True
        try:
            with refused("consent"):
                ops.install_backend(pytorch_index=False)
            assert not install.folder().exists()
            with refused("Installing PyTorch failed: .*torch.* press Install again"):
                ops.install_backend(consent=True, pytorch_index=False)
            # The same Python goes on from what is there. What another Blender's Python made is of no use.
            (left := install.folder() / "left").touch()
            finish(install._prepare_folder([*install._interpreter(), None]))
            assert left.exists()
            install._receipt().touch()
            assert install.installed_command()[1:4] == ["-I", "-X", "utf8"]
            with mock.patch.object(sys, "executable", "another"):
                assert not install.installed_command()
                finish(install._prepare_folder([*install._interpreter(), None]))
            assert not left.exists()
        finally:
            bpy.context.preferences.system.use_online_access = False
        assert not backend.is_available()


def test_torch_comes_in_the_build_that_the_card_and_its_driver_can_run():
    builds = {(6.1, 582): "cu126", (8.6, 560): "cu126", (8.6, 591): "cu130", (12.0, 576): "cu128", (3.5, 470): "cpu"}
    for card, build in builds.items():
        assert install.torch_index("linux", install.Card(*card)).endswith(f"/{build}")
    assert install.torch_index("win32", install.Card(7.0, 591)).endswith("/cu126")
    assert install.torch_index("win32", None) is install.torch_index("darwin", None) is None


def test_on_windows_the_longest_of_torchs_paths_fits():
    local = "C:/Users/A rather long user name/AppData/Local"
    with mock.patch.object(sys, "platform", "win32"), mock.patch.dict(os.environ, LOCALAPPDATA=local):
        assert install.folder().is_relative_to(local) and len(str(install.folder() / "Lib/site-packages")) + 167 < 259
