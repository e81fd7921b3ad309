from xml.etree import ElementTree

import pytest

# What a browser finds wrong with a slide: small text, text off the sheet, and text over text.
FAULTS = """svg => {
  document.body.innerHTML = svg;
  const sheet = document.querySelector("svg").getBoundingClientRect(), faults = [];
  if (sheet.width !== 1280 || sheet.height !== 720) faults.push("not 1280 by 720");
  const texts = [...document.querySelectorAll("text")].map(text => {
    const {left, right, top, bottom} = text.getBoundingClientRect(), spare = (bottom - top) / 8;
    const size = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
    return {says: text.textContent, size, left, right, top: top + spare, bottom: bottom - spare};
  });
  texts.forEach((a, i) => {
    if (a.size < 20) faults.push(`small: ${a.says}`);
    if (a.left < sheet.left || a.right > sheet.right || a.top < sheet.top
        || a.bottom > sheet.bottom) faults.push(`off the sheet: ${a.says}`);
    for (const b of texts.slice(0, i))
      if (a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom && b.top < a.bottom)
        faults.push(`overlap: ${a.says} | ${b.says}`);
  });
  return faults;
}"""


@pytest.fixture(scope="session")
def blank_page(browser):
    return browser.new_page(viewport={"width": 1400, "height": 800})


@pytest.fixture
def slide_faults(blank_page):
    """A function that lists what is wrong with a picture, a frame or a slide, in Chromium."""
    return lambda drawing: blank_page.evaluate(FAULTS, drawing.svg())


@pytest.fixture(name="texts")
def texts_fixture():
    """A function that lists the lines of text of a picture, a frame or a slide."""

    def texts(drawing):
        found = ElementTree.fromstring(drawing.svg()).iterfind(".//{*}text")
        return ["".join(text.itertext()).replace("\xa0", " ") for text in found]

    return texts
