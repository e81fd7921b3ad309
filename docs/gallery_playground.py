"""Regenerate docs/images/playground.png. It needs playwright, and `chromium` on PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from minigrad.cli import play

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1280, "height": 710})
        tab.set_content(play.sequences().html())
        tab.evaluate("playground.step(560)")
        tab.fill("#slider", "428")
        tab.locator("#slider").blur()
        tab.wait_for_timeout(500)
        image = Image.open(io.BytesIO(tab.screenshot()))
    image.save(Path(__file__).parent / "images" / "playground.png", optimize=True)
