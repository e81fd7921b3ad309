import shutil

import pytest
from hypothesis import HealthCheck, settings

import minigrad as mg

FLAGS = "gpu quic background-networking component-update sync"

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=15,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def fresh_settings():
    """Every test starts from one seed, and leaves the settings as it found them."""
    mg.random.seed(0)
    yield
    mg.config.set_floatx("float32")
    mg.config.set_threads(None)


@pytest.fixture(scope="session")
def browser():
    """The one Chromium of all the tests. A second Playwright could not start beside it."""
    api = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH.")
    with api.sync_playwright() as playwright:
        flags = ["--no-first-run", *[f"--disable-{flag}" for flag in FLAGS.split()]]
        yield playwright.chromium.launch(executable_path=path, args=flags)
