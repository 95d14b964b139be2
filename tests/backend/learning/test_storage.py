import numpy as np
import pytest

from cuspid.learning.model_files import ModelFile
from cuspid_shared.errors import BadInput


@pytest.fixture
def path(tmp_path):
    arrays = {"a/weight": np.arange(6.0).reshape(2, 3).T, "b/step": np.array(7)}
    ModelFile("crown model", arrays, {"width": 3}).save(tmp_path / "model")
    return tmp_path / "model"


def test_round_trip(path):
    file = ModelFile.load(path, "crown model")
    assert file.settings == {"width": 3}
    assert file.under("a/")["weight"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert list(ModelFile.load(path, "crown model", prefix="b/").arrays) == ["b/step"]


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(BadInput, match="cut short"):
        ModelFile.load(path, "crown model")


def test_another_kind_and_a_later_format_are_named(path):
    with pytest.raises(BadInput, match="holds a crown model"):
        ModelFile.load(path, "motion model")
    path.write_bytes(path.read_bytes().replace(b'format\\": 1', b'format\\": 9'))
    with pytest.raises(BadInput, match="format 9"):
        ModelFile.load(path, "crown model")
