"""Build the wheel, check its files, install it in a new environment and run the demo from it.

An editable install reads the checkout, so the tests cannot notice a file that the wheel lacks.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Where each folder of the checkout stands once it is installed.
FOLDERS = {"minigrad": "minigrad", "layers": "minigrad/layers", "models": "minigrad/models"}
FOLDERS["examples"] = "minigrad/examples"
# These two only tell a type checker where layers/ and models/ are in a checkout.
NOT_INSTALLED = {"minigrad/layers.pyi", "minigrad/models.pyi"}


def source_files():
    """The files that Git tracks or would track, as paths relative to the checkout."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, encoding="utf-8").split("\0")
    return [name for name in names if (ROOT / name).is_file()]


def build(folder):
    """Build the wheel into `folder`, and return its path."""
    with tempfile.TemporaryDirectory() as scratch:
        # Build from a copy: setuptools would also pack what an earlier build left in build/.
        source = Path(scratch, "source")
        for name in source_files():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", source, cwd=scratch)
        (wheel,) = Path(scratch).glob("*.whl")
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(wheel, folder))


def check_files(wheel):
    """Stop unless the wheel holds every file of the package, and no other."""
    wanted = set()
    for name in source_files():
        folder, _, rest = name.partition("/")
        if folder in FOLDERS and name not in NOT_INSTALLED:
            wanted.add(f"{FOLDERS[folder]}/{rest}")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    if packed != wanted:
        sys.exit(f"The wheel lacks {sorted(wanted - packed)}, and adds {sorted(packed - wanted)}.")
    print(f"The wheel holds all {len(packed)} files of the package.", flush=True)


def run_demo(wheel, folder):
    """Install the wheel in a new environment in `folder`, and run the demo there."""
    venv.create(folder / "environment", with_pip=True)
    programs = folder / "environment" / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-m", "pip", "install", "--quiet", f"{wheel}[all]", cwd=folder)
    run(programs / "minigrad", "demo", "--no-open", cwd=folder)
    for name in ("model.keras", "bptt.svg", "bptt.html"):
        if not (folder / "minigrad-demo" / name).is_file():
            sys.exit(f"The demo did not write {name}.")
    run(programs / "minigrad", "course", "course", "--only", "1", cwd=folder)
    for name in ("01_chain_rule/01_chain_rule.ipynb", "programming/checks.py", "index.html"):
        if not (folder / "course" / name).is_file():
            sys.exit(f"minigrad course did not write {name}.")


def run(*command, cwd):
    """Run a program that cannot find the checkout through PYTHONPATH, and stop if it fails."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=cwd, env=environment, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-build", type=Path, metavar="FOLDER", help="leave the wheel there")
    if folder := parser.parse_args().only_build:
        check_files(build(folder))
        return
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build(Path(scratch))
        check_files(wheel)
        run_demo(wheel, Path(scratch))


if __name__ == "__main__":
    main()
