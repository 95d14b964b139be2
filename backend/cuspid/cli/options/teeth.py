"""Reading options that name teeth: `16,26`, `13:5,23:5` and `11:buccal=0.5,rotation=-3`. All may be repeated."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cuspid_shared import fdi
from cuspid_shared.errors import BadInput


@contextmanager
def reading(option: str, text: str, example: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError) as error:
        raise BadInput(f"Cannot read {option} {text}. Write it like {option} {example}.") from error


def teeth_in(option: str, entries: list[str] | None) -> tuple[int, ...]:
    text = ",".join(entries or ())
    with reading(option, text, "16,26"):
        return tuple(fdi.checked(int(part)) for part in text.replace(",", " ").split())


def stages_in(option: str, entries: list[str] | None, default: int | None = None) -> dict[int, int]:
    text = ",".join(entries or ())
    with reading(option, text, "14:3,24:3"):
        parts = (part.partition(":") for part in text.replace(",", " ").split())
        return {fdi.checked(int(tooth)): int(stage or str(default)) for tooth, _, stage in parts}


def words_in(option: str, entries: list[str] | None, example: str) -> dict[int, str]:
    text = ",".join(entries or ())
    with reading(option, text, example):
        parts = (part.split(":") for part in text.replace(",", " ").split())
        return {fdi.checked(int(tooth)): word for tooth, word in parts}


def amounts_in(text: str, names: Iterable[str]) -> dict[str, float]:
    """`buccal=0.5,tip=2` keyed by the full `names`, which end in their units."""
    full = {name.rpartition("_")[0]: name for name in names}
    return {full[name.strip()]: float(amount) for name, amount in (part.split("=") for part in text.split(","))}


def amounts_by_tooth(
    option: str, entries: list[str] | None, names: Iterable[str], example: str
) -> dict[int, dict[str, float]]:
    by_tooth: dict[int, dict[str, float]] = {}
    for entry in filter(None, entries or ()):
        with reading(option, entry, example):
            teeth, amounts = entry.split(":")
            for tooth in teeth_in(option, [teeth]):
                by_tooth.setdefault(tooth, {}).update(amounts_in(amounts, names))
    return by_tooth
