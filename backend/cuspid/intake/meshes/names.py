"""What the names of a case's meshes can mean. The geometry then chooses between the readings."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from cuspid_shared import fdi
from cuspid_shared.errors import Option
from cuspid_shared.fdi import Arch
from cuspid_shared.notation import Notation, tooth_of

BODY = "body"  # names the parts of an arch that came as one mesh, which are counted in no order
OBJECT_MARK = ": "  # between a file's name and that of an object in it

_NOISE = re.compile(
    r"\.(stl|obj|ply|glb|vtp)\b|\.\d{3}(?=$|\.|:)|\(\d+\)"  # extensions, and the suffixes of copies
    r"|(?<!\d)((19|20)\d\d[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.](19|20)\d\d)(?!\d)"  # dates
    r"|(?<![a-z\d])(?=\d*[a-f]+\d)[\da-f]{6,}(?![a-z\d])",  # hashes
    re.IGNORECASE,
)
_TOOTH_TAGS = ("fdi", "universal", "unn", "label", "tooth", "teeth", "zahn", "dent", "diente", "dente", "t")
_OTHER_TAGS = {"case", "patient", "stage", "step", "tag", "id", "v", "version", "rev"}
_ARCHES: dict[Arch, set[str]] = {
    "upper": {"upper", "maxillary", "maxilla", "upperjaw"},
    "lower": {"lower", "mandibular", "mandible", "lowerjaw"},
}
_BITE_WORDS = {"bite", "bitescan", "buccal", "occlusion", "totaljaw"}
_GUM_WORDS = {"gum", "gums", "gingiva", "gingivae", "gingival"}
_HARDWARE_WORDS = {"attachment", "attachments", "bracket", "brackets", "button", "wire", "axis", "landmarks", "pulp"}
_MILK_WORDS = {"milk", "deciduous", "primary", "baby"}
_ORDINALS = {"central": 1, "lateral": 2, "first": 1, "second": 2, "third": 3, "1": 1, "2": 2, "3": 3}
# The positions of each kind of tooth, from the midline.
_PERMANENT_KINDS = {
    "canine": (3,),
    "cuspid": (3,),
    "wisdom": (8,),
    "premolar": (4, 5),
    "bicuspid": (4, 5),
    "molar": (6, 7, 8),
    "incisor": (1, 2),
    "central": (1,),
    "lateral": (2,),
}
_MILK_KINDS = {"canine": (3,), "cuspid": (3,), "molar": (4, 5), "incisor": (1, 2), "central": (1,), "lateral": (2,)}


@dataclass(frozen=True)
class Reading:
    """FDI numbers by name, for those names that have one in this reading."""

    notation: Notation
    numbers: dict[str, int]
    # The labels may be no tooth numbers at all: they run 1, 2, 3, or are letters, or several of them fit no tooth.
    is_doubtful: bool = False

    @property
    def repeats(self) -> int:
        return len(self.numbers) - len(set(self.numbers.values()))


def readings(names: Collection[str], notation: Notation | None = None) -> list[Reading]:
    """Every reading that numbers as many of the names as any does; none where most names say nothing.

    Dates and case numbers look like tooth numbers, so each place in the names is a reading of its own.
    """
    spelled = {name: tooth for name in names if (tooth := _spelled_out(name))}
    if 2 * len(set(spelled.values())) < len(spelled):  # a patient called Ula, not the milk tooth ULA
        spelled = {}
    labels = {name: _labels(name) for name in names if name not in spelled}
    found: list[Reading] = []
    for system in ("fdi", "universal") if notation is None else (notation,):
        for chosen in _places(labels):
            numbers = {name: tooth for name, text in chosen.items() if (tooth := tooth_of(text, system))}
            doubtful = bool(numbers) and notation is None and (_counts(chosen) or len(chosen) - len(numbers) > 2)
            reading = Reading(system if numbers else "palmer", spelled | numbers, doubtful)
            if all(reading.numbers != other.numbers for other in found):
                found.append(reading)
    found = [each for each in found if len(each.numbers) - each.repeats >= max(0.45 * len(names), 1)]
    # FDI and Universal both stay in the running if one stray name is all that lies between them.
    most = max((len(each.numbers) - each.repeats for each in found), default=0)
    return [each for each in found if len(each.numbers) - each.repeats >= most - (most > 4)]


def tooth_in_name(name: str, notation: Notation = "fdi") -> int | None:
    """The FDI number that one name gives in words, in Palmer or in `notation`; None if it gives none, or several."""
    teeth = {tooth for text in _labels(name, padded=False) if (tooth := tooth_of(text, notation))}
    return _spelled_out(name) or (teeth.pop() if len(teeth) == 1 else None)


def has_number(name: str) -> bool:
    return bool(tooth_in_name(name) or tooth_in_name(name, "universal"))


def says_one_tooth(name: str) -> bool:
    """Whether the name is hardly more than a tooth's number, so that it cannot be a case's or a scan's."""
    words = set(_own_words(name)).difference(_TOOTH_TAGS)
    return bool(_spelled_out(name)) or (len(words) == 1 and has_number(name) and words.pop().isdecimal())


def arch_in_name(name: str) -> Arch | None:
    for piece in reversed(name.split(OBJECT_MARK)):
        said = [arch for arch, words in _ARCHES.items() if words.intersection(_words(piece))]
        if len(said) == 1:
            return said[0]
    return None


def is_body(name: str) -> bool:
    return f"{OBJECT_MARK}{BODY} " in name


def says_bite(name: str) -> bool:
    """'BiteScan2.stl', but not 'upper in occlusion.stl'."""
    return not _BITE_WORDS.isdisjoint(_words(name)) and not arch_in_name(name)


def says_gum(name: str) -> bool:
    return not _GUM_WORDS.isdisjoint(_own_words(name))


def says_hardware(name: str) -> bool:
    """Things that carry a tooth's number without being that tooth; 'tooth 11 with attachment' is the tooth."""
    words = _own_words(name)
    return not _HARDWARE_WORDS.isdisjoint(words) and {"with", "without", "no"}.isdisjoint(words)


def answers_to(name: str, given: str) -> bool:
    """Whether a user who typed `given` means this mesh: by its whole name, its file's, or its object's."""
    file, _, inner = (each := unicodedata.normalize("NFC", name)).partition(OBJECT_MARK)
    return unicodedata.normalize("NFC", given) in (each, file, file.rpartition(".")[0] or file, inner or file)


def together(names: Sequence[str]) -> str:
    """'scan.vtp: label 20, label 21': a file is named once for a run of its parts."""
    files = [name.partition(OBJECT_MARK)[0] + OBJECT_MARK for name in names]
    return ", ".join(name.removeprefix(before) for name, before in zip(names, ["", *files], strict=False))


def number_option(name: str = "NAME", value: str | int = "FDI") -> Option:
    """The option that numbers this mesh."""
    return Option("numbers", {name: value})


@lru_cache(maxsize=1024)
def _words(name: str) -> list[str]:
    plain = _NOISE.sub(" ", unicodedata.normalize("NFKC", name))
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower())


def _own_words(name: str) -> list[str]:
    return _words(name.rpartition(OBJECT_MARK)[2])


def _labels(name: str, padded: bool = True) -> list[str]:
    """The numbers in a name that could be its tooth's; failing those, a last letter (a Universal milk tooth)."""
    if is_body(name):
        return []
    words = _own_words(name)
    numbers = [
        (before, str(int(word)))
        for before, word in zip(["", *words], words, strict=False)
        if word.isdecimal() and len(word) <= 2 + (padded and word[0] == "0") and before not in _OTHER_TAGS
    ]
    if tagged := [number for before, number in numbers if before in _TOOTH_TAGS[:4]]:
        return tagged
    if not padded and (tagged := [number for before, number in numbers if before in _TOOTH_TAGS]):
        return tagged
    return [number for _, number in numbers] or [word for word in words[-1:] if len(word) == 1 and word.isalpha()]


def _places(labels: dict[str, list[str]]) -> Iterator[dict[str, str]]:
    """One label of each name: the last of each, the one before that, and so on; then counted from the front."""
    longest = min(max(map(len, labels.values()), default=0), 6)
    for place in (*range(-1, -longest - 1, -1), *range(longest)):
        yield {name: texts[place] for name, texts in labels.items() if -len(texts) <= place < len(texts)}
    yield {}


def _counts(labels: dict[str, str]) -> bool:
    values = sorted({int(text) for text in labels.values() if text.isdecimal()})
    return not values or (values[0] <= 1 and values[-1] - values[0] <= len(values) + 1)


@lru_cache(maxsize=1024)
def _spelled_out(name: str) -> int | None:
    """'UL6', 'lower left 3' and 'Maxillary right first premolar' leave no doubt."""
    words = _own_words(name)
    text = " ".join(words)
    palmer = re.search(r"\b(u|l|upper|lower) ?(r|l|right|left) ?([1-8a-e])\b(?! (st|nd|rd)\b| \d\d$)", text)
    if palmer and _PERMANENT_KINDS.keys().isdisjoint(words):
        return tooth_of(palmer[1][0] + palmer[2][0] + palmer[3], "palmer")
    short = next((word for word in words if word in ("ur", "ul", "ll", "lr")), "")
    arch = short[:1] or (arch_in_name(name) or " ")[0]
    sides = short[1:] or "".join(side[0] for side in ("left", "right") if side in words)
    milk = not _MILK_WORDS.isdisjoint(words)
    kinds = _MILK_KINDS if milk else _PERMANENT_KINDS
    positions = next((kinds[kind] for kind in kinds if kind in text.replace("pre molar", "premolar").split()), ())
    ordinals = {_ORDINALS[word] for word in words if word.isalpha() and word in _ORDINALS}
    ordinals = ordinals or {_ORDINALS[word] for word in words if word in _ORDINALS}
    if len(positions) > 1:
        positions = positions[(rank := ordinals.pop()) - 1 : rank] if len(ordinals) == 1 else ()
    tooth = tooth_of(f"{arch}{sides}{positions[0]}", "palmer") if positions else None
    return fdi.checked(tooth + 40) if tooth and milk else tooth
