import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuspid.cli.console import as_flag
from cuspid.intake.meshes.names import number_option, readings, says_gum, says_hardware, tooth_in_name
from cuspid_shared import fdi
from cuspid_shared.notation import in_words, label

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
any_tooth = st.sampled_from(fdi.PERMANENT + fdi.MILK)
dates = st.dates().filter(lambda day: 1900 < day.year < 2100) | st.just("2024-11-12")
PATTERNS = [
    "{n}.stl",
    "Tooth_{n}.PLY",
    "case{c}_a_l_{n}.stl",
    "Ref_Mesh_Tag={c}_FDI={n}.obj",
    "{c}_end_{n}.stl",
    "{d}_Müller {c}-{n}-crown_cad.stl",
    "{n}_{c}.001",
    "患者{c}.glb: 歯{n}",
]


@pytest.mark.parametrize(
    ("name", "tooth"),
    [
        ("11.stl", 11),
        ("case14_a_l_31.stl", 31),
        ("Ref_Mesh_Tag=0_FDI=11.obj", 11),
        ("2024-11-12_Smith-36-crown_cad.stl", 36),
        ("12.11.2024 46 (2).STL", 46),
        ("Tooth_75.001", 75),
        ("36_011.stl", 36),
        ("１１.stl", 11),
        ("patient 21 LL6.ply", 36),
        ("ure.obj", 55),
        ("upper left 3", 23),
        ("Left lower second secondary molar tooth.obj", 37),
        ("MaxillaryRight1stPre-molar", 14),
        ("LR_canine.stl", 43),
        ("Lower/left wisdom tooth.stl", 38),
        ("lower right primary second molar", 85),
        ("Tooth_UpperJaw.stl", None),
        ("upper left molar", None),
        ("Cube.011", None),
        ("14_36.stl", None),
        ("3f2a11c9.stl", None),
        ("19.stl", None),
    ],
)
def test_one_name(name, tooth):
    assert tooth_in_name(name) == tooth


@seeded
@given(any_tooth, st.sampled_from([" ", "_", "-"]), st.sampled_from([str.lower, str.upper, str.title]), st.randoms())
def test_words_in_any_order_case_and_spacing(tooth, space, case, random):
    random.shuffle(words := in_words(tooth).split())
    assert tooth_in_name(case(space.join(words)) + ".stl") == tooth
    assert tooth_in_name(f"scan{space}{case(label(tooth, 'palmer'))}.stl") == tooth


@seeded
@given(
    st.sets(st.sampled_from(fdi.PERMANENT), min_size=1),
    st.sampled_from(["fdi", "universal"]),
    st.sampled_from(PATTERNS),
    st.integers(0, 99),
    dates,
)
def test_the_true_reading_is_always_among_the_readings(teeth, notation, pattern, case_number, day):
    truth = {pattern.format(n=label(tooth, notation), c=case_number, d=day): tooth for tooth in teeth}
    assert truth in [reading.numbers for reading in readings(truth)]
    assert truth in [reading.numbers for reading in readings(truth, notation)]


@seeded
@given(st.lists(st.text(max_size=30) | st.from_regex(r"[ul][lr] ?[0-9²٣a-f]{0,3}[._ ]?", fullmatch=True), unique=True))
def test_any_names_give_only_real_teeth(names):
    found = [tooth_in_name(name) for name in names] + [t for each in readings(names) for t in each.numbers.values()]
    assert set(found) <= {None, *fdi.PERMANENT, *fdi.MILK}


def test_numbers_that_may_only_count_are_doubtful():
    assert all(each.is_doubtful for each in readings([f"mesh_{index:02}.stl" for index in range(28)]))
    assert not any(each.is_doubtful for each in readings([f"{index}.stl" for index in range(2, 16)]))


def test_a_patients_name_is_not_taken_for_a_palmer_label():
    truth = {f"{tooth}_Ula.stl": tooth for tooth in (45, 46, 47)}
    assert [each.numbers for each in readings(truth)] == [truth]


def test_gums_and_hardware():
    assert says_gum("Gingiva of lower jaw.obj") and not says_gum("with gum.obj: 11")
    assert says_hardware("Attachment_13.stl") and not says_hardware("13 with attachment.stl")


def test_a_suggested_option_is_quoted_for_the_shell():
    assert as_flag(number_option("$(x) 1.stl", 0)) == "--number '$(x) 1.stl=0'"
