"""The parts of the site that could fail unseen. CI builds the whole of it."""

import pytest
from website import ROOT, links, manual


def test_the_readme_lists_every_page_once():
    listed = [path for part in manual.contents().values() for path in part.values()]
    assert sorted(listed) == sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))


def test_the_gallery_has_every_picture():
    gallery = manual.gallery(manual.pages())
    assert [x.name for x in ROOT.glob("docs/images/*") if f"(images/{x.name})" not in gallery] == []


@pytest.mark.parametrize(
    ("html", "fault"),
    [
        ('<a href="b/c.html#there"></a><a href="#" ></a><a href="b/c.html?q=1"></a>', None),
        ('<a href="https://example.invalid/"></a><img src="data:image/png;base64,AA==">', None),
        ('<a href="c.html"></a>', "does not exist"),
        ('<a href="../beside.html"></a>', "does not exist"),
        ('<iframe src="b/"></iframe>', "does not exist"),
        ('<a href="b/c.html#gone"></a>', "no such heading"),
        ('<a href="#there"></a>', "no such heading"),
        ('<script src="//example.invalid/a.js"></script>', "from outside"),
        ('<link rel="stylesheet" href="https://example.invalid/font.css">', "from outside"),
    ],
)
def test_the_check_of_links(tmp_path, html, fault):
    (tmp_path / "site" / "b").mkdir(parents=True)
    (tmp_path / "beside.html").write_text("")
    (tmp_path / "site" / "b" / "c.html").write_text('<h1 id="there"></h1><a href="../a.html"></a>')
    (tmp_path / "site" / "a.html").write_text(html)
    assert [fault in line for line in links.faults(tmp_path / "site")] == ([True] if fault else [])


def test_a_link_to_code_gets_a_page_but_code_is_left_alone():
    text, sources = "[op](../minigrad/engine/op.py#L3) `f[0](gallery.py)`", {}
    assert manual.with_source_links("docs/a.md", text, sources) == (
        "[op](../minigrad/engine/op.py.md#__codelineno-0-3) `f[0](gallery.py)`"
    )
    assert list(sources) == ["minigrad/engine/op.py.md"]
    assert "class Op" in sources["minigrad/engine/op.py.md"]


def test_a_live_page_is_the_file_that_the_code_saves(tmp_path):
    text = (
        '```python\nwith open("a.html", "w") as f: f.write(str(6 * 7))\n```\n<!-- live: a.html -->'
    )
    assert 'src="live/page-a.html"' in manual.with_live_pages("docs/page.md", text, tmp_path)
    assert (tmp_path / "docs" / "live" / "page-a.html").read_text() == "42"
