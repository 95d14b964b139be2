"""`cuspid teeth`: what Cuspid makes of a case's files."""

import typer

from cuspid_shared.doubts import doubts_in_words
from cuspid_shared.notation import NOTATIONS, in_words, label

from .options import reading as given

app = typer.Typer()


@app.command()
def teeth(
    initial: given.Initial,
    notation: given.Notation = None,
    units: given.Units = None,
    numbers: given.Numbers = None,
    jaw: given.Jaw = None,
) -> None:
    """List the number that each mesh gets, to check or correct it before planning."""
    from cuspid.intake.loading import recognize_at
    from cuspid.intake.options import Options

    options = Options.checked(**given.input_options(notation, units, numbers, jaw))
    found = recognize_at(initial, None, options)
    rows = [("FDI", "Universal", "Palmer", "tooth", "mesh")]
    for name, tooth in found.numbers.items():
        fdi, universal, palmer = (label(tooth, each) for each in NOTATIONS)
        rows.append((fdi, universal, palmer, in_words(tooth), name))
    rows += [("", "", "", f"{arch} gum", name) for name, arch in found.gums.items()]
    rows += [("", "", "", "left out", name) for name in found.left_out]
    print(*("{:<5}{:<11}{:<8}{:<34}{}".format(*row) for row in rows), *found.case.notes, sep="\n")
    for scan in found.case.scans.values():
        for _, text in doubts_in_words(scan.unsure, scan.reasons):
            print(f"Warning: Look at {text}.")
