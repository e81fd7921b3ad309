"""Find the built site's broken links, and anything that its pages load from another server."""

from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    """A page's anchors, the links that a reader may follow, and what the browser loads unasked."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.anchors, self.followed, self.loaded = {""}, set(), set()
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if name == "id":
                self.anchors.add(value)
            elif name in ("href", "src", "xlink:href") and value:
                (self.followed if tag == "a" else self.loaded).add(value)


def faults(site: Path) -> list[str]:
    site = site.resolve()
    pages = {file: Page(file.read_text("utf-8")) for file in sorted(site.rglob("*.html"))}
    found = []
    for file, page in pages.items():
        name = file.relative_to(site).as_posix()
        for link in sorted(page.followed | page.loaded):
            url = urlsplit(link)
            if url.scheme or url.netloc:
                if url.netloc and link in page.loaded:
                    found.append(f"{name} loads {link} from outside.")
                continue
            start = site if url.path.startswith("/") else file.parent
            target = (start / unquote(url.path).lstrip("/")).resolve() if url.path else file
            if target.is_dir():
                target /= "index.html"
            if not (target.is_file() and target.is_relative_to(site)):
                found.append(f"{name} links to {link}, which does not exist.")
            elif target in pages and unquote(url.fragment) not in pages[target].anchors:
                found.append(f"{name} links to {link}, but that page has no such heading.")
    return found
