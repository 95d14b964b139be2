import pytest

from cuspid_shared import fdi
from cuspid_shared.notation import NOTATIONS, in_words, label, tooth_of


@pytest.mark.parametrize(
    ("tooth", "universal", "palmer", "words"),
    [
        (18, "1", "UR8", "upper right third molar"),
        (21, "9", "UL1", "upper left central incisor"),
        (38, "17", "LL8", "lower left third molar"),
        (44, "28", "LR4", "lower right first premolar"),
        (55, "A", "URE", "upper right milk second molar"),
        (73, "M", "LLC", "lower left milk canine"),
        (85, "T", "LRE", "lower right milk second molar"),
    ],
)
def test_labels(tooth, universal, palmer, words):
    assert [label(tooth, notation) for notation in NOTATIONS] == [str(tooth), universal, palmer]
    assert in_words(tooth) == words


@pytest.mark.parametrize("notation", NOTATIONS)
def test_every_label_leads_back_to_its_tooth(notation):
    teeth = fdi.PERMANENT + fdi.MILK
    assert tuple(tooth_of(label(tooth, notation).lower(), notation) for tooth in teeth) == teeth
    assert tooth_of("0", notation) is None


def test_eighteen_numbers_are_valid_in_both_fdi_and_universal():
    assert sum(tooth_of(str(tooth), "universal") is not None for tooth in fdi.PERMANENT) == 18
