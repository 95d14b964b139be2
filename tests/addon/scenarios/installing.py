"""The backend's installation, as far as it goes without a download."""

import os
from unittest import mock

import bpy
from bl_ext.user_default.cuspid import backend
from bl_ext.user_default.cuspid.backend import install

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
        finally:
            bpy.context.preferences.system.use_online_access = False
        assert not backend.is_available()


def test_torch_comes_with_cuda_only_where_there_is_a_card():
    assert "/cu" in install.torch_index("win32", nvidia=True)
    assert install.torch_index("linux", nvidia=False).endswith("/cpu")
    assert install.torch_index("linux", nvidia=True) is install.torch_index("darwin", nvidia=False) is None
