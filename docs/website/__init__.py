"""The web site, which zensical makes from the manual, the docstrings and the lessons.

`python -m docs.website` builds it. Read __main__.py first: it gathers the pages and calls zensical.

- manual.py: the README and docs/, with their live pages, gallery and links to the source.
- reference.py: the API reference, and docs/api.md.
- lessons.py: each lesson with what it prints and draws.
- links.py: the check that every link leads somewhere, and that nothing loads from outside.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def fenced(text: str, language: str = "text") -> str:
    """Text as a Markdown block of code, whose fence is longer than any that the text holds."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def framed(address: str, title: str) -> str:
    """A web page that runs inside this one."""
    return (
        f'<iframe class="live" src="{address}" title="{title}" loading="lazy"></iframe>\n\n'
        f'<p><a href="{address}">Open it in the whole window</a></p>'
    )
