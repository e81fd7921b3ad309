"""The manual's pages. The site keeps the repository's layout, so their links stay as they are."""

import contextlib
import io
import posixpath
import re
import shutil
import tempfile
from pathlib import Path

import minigrad as mg

from . import ROOT, fenced, framed

# A comment, which a clone does not show. It names a page that the code of its own page saves.
LIVE = re.compile(r"^<!-- live: (\S+) -->$", re.MULTILINE)
CODE_OR_LINK = re.compile(r"^(`{3,}).*?^\1|`[^`\n]*`|\]\(([^)#:\s]+)(#[^)\s]*)?\)", re.M | re.S)
LANGUAGES = {".py": "python", ".js": "javascript", ".yml": "yaml", ".toml": "toml"}


def contents() -> dict[str, dict[str, str]]:
    """The README's table of pages: for each part of the manual, its paths by their titles."""
    rows = r"^\| (?:\*\*(.+?)\*\* )?\| \[(.+?)\]\((docs/\S+\.md)\) \|"
    parts, part = {}, ""
    for new, title, path in re.findall(rows, (ROOT / "README.md").read_text("utf-8"), re.MULTILINE):
        part = new or part
        parts.setdefault(part, {})[title] = path
    return parts


def pages() -> dict[str, str]:
    files = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    return {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in files}


def gallery(texts: dict[str, str]) -> str:
    """Every picture of the manual, each with a link to the page that explains it."""
    cards = {}
    for part in contents().values():
        for title, path in part.items():
            for caption, image in re.findall(r"!\[(.+?)\]\((images/\S+)\)", texts[path]):
                link = f"[{title}]({posixpath.basename(path)})"
                cards.setdefault(
                    image, f"- [![{caption}]({image})]({image}) {caption}. See {link}."
                )
    return (
        "# Gallery\n\nEach picture has the numbers of a real run. Click one to enlarge it.\n\n"
        '<div class="grid cards" markdown>\n\n' + "\n".join(cards.values()) + "\n\n</div>\n"
    )


def with_live_pages(path: str, text: str, folder: Path) -> str:
    """Run a page's code, and show the web pages that it saves where its comments ask for them."""
    if not (names := LIVE.findall(text)):
        return text
    stem, namespace = Path(path).stem, {"__name__": "__main__"}
    live = (folder / path).parent / "live"
    live.mkdir(parents=True, exist_ok=True)
    mg.utils.clear_session()
    mg.utils.set_random_seed(0)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        with contextlib.redirect_stdout(io.StringIO()):
            for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
                exec(compile(block, path, "exec"), namespace)
        for name in names:
            shutil.copy(name, live / f"{stem}-{name}")
    return LIVE.sub(lambda found: framed(f"live/{stem}-{found[1]}", found[1]), text)


def with_source_links(path: str, text: str, sources: dict[str, str]) -> str:
    """Point each link to a file of code at a page that shows it, and add that page to `sources`."""

    def relink(found: re.Match[str]) -> str:
        if not found[2] or Path(found[2]).suffix in (".md", ".png"):
            return found[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
        if not (ROOT / target).is_file():
            return found[0]  # which the check of the links reports
        page = page_of(target)
        if page not in sources:
            language = f'{LANGUAGES.get(Path(target).suffix, "text")} linenums="1"'
            code = fenced((ROOT / target).read_text("utf-8"), language)
            sources[page] = (
                f"---\nsearch:\n  exclude: true\nhide: [toc]\n---\n# `{target}`\n\n{code}"
            )
        place = re.sub(r"^#L(\d+)$", r"#__codelineno-0-\1", found[3] or "")
        return f"]({posixpath.relpath(page, posixpath.dirname(path) or '.')}{place})"

    return CODE_OR_LINK.sub(relink, text)


def page_of(file: str) -> str:
    """The page that shows a file of code. zensical would skip a folder such as `.github`."""
    return f"{file.lstrip('.')}.md"
