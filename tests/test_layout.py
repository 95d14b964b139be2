from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_folder_has_more_than_a_dozen_modules():
    folders = {
        file.parent for top in ("backend", "blender_addon", "shared", "scripts") for file in (ROOT / top).rglob("*.py")
    }
    assert folders and not [folder for folder in folders if len(list(folder.glob("[!_]*.py"))) > 12]
