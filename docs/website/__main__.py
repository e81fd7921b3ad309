"""Build the site into `site/`, and check its links: `python -m docs.website [--quick]`."""

import argparse
import importlib.util
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from . import ROOT, lessons, links, manual, reference

HERE = Path(__file__).parent


def gather(folder: Path, run_lessons: bool) -> list[dict]:
    """Write every page into the folder as Markdown, and return the site's menu."""
    texts, course, api = manual.pages(), lessons.pages(folder, run_lessons), reference.pages()
    texts["docs/gallery.md"] = manual.gallery(texts)
    texts["docs/api.md"] = reference.index(linked=True)
    texts, sources = texts | course | api, {}
    for path, text in texts.items():
        text = manual.with_live_pages(path, text, folder)
        wide = "---\nhide: [toc]\n---\n" if "<iframe" in text else ""
        texts[path] = wide + manual.with_source_links(path, text, sources)
    for path, text in (sources | texts).items():  # a link to a lesson's script leads to its page
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    shutil.copytree(ROOT / "docs" / "images", folder / "docs" / "images")
    shutil.copy(HERE / "style.css", folder)

    def titled(pages: dict[str, str]) -> list[dict]:
        return [{re.search(r"^# (.*)", text, re.M)[1]: path} for path, text in pages.items()]

    below = {"docs/lessons.md": titled(course), "docs/api.md": titled(api)}
    menu = [{"Home": "README.md"}, {"Gallery": "docs/gallery.md"}]
    for part, pages in manual.contents().items():
        items = [
            {title: [{"Overview": path}, *below[path]] if path in below else path}
            for title, path in pages.items()
        ]
        menu.append({part: items})
    return [*menu, {"Changelog": "CHANGELOG.md"}, {"Contributing": "CONTRIBUTING.md"}]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m docs.website", description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="show the lessons without running them"
    )
    arguments = parser.parse_args()
    if not importlib.util.find_spec("zensical"):
        sys.exit('The site needs zensical. Run: pip install -e ".[docs]"')
    site = ROOT / "site"
    with tempfile.TemporaryDirectory() as scratch:
        menu = gather(Path(scratch, "pages"), not arguments.quick)
        settings = Path(scratch, "zensical.yml")
        settings.write_text(f"{(HERE / settings.name).read_text('utf-8')}nav: {json.dumps(menu)}\n")
        command = [sys.executable, "-m", "zensical", "build", "--strict", "-f", settings]
        if subprocess.run(command, cwd=scratch).returncode:
            sys.exit("The site was not built; zensical says why above.")
        if found := links.faults(Path(scratch, "site")):
            sys.exit("\n".join(found))
        shutil.rmtree(site, ignore_errors=True)
        shutil.move(Path(scratch, "site"), site)
    print("To read the site, run: python -m http.server --bind 127.0.0.1 --directory site")


if __name__ == "__main__":
    main()
