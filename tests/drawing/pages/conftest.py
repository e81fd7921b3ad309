import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

AUDIT = Path(__file__).with_name("audit.js").read_text("utf-8").split("\n", 1)[1]
SCREEN, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}


@pytest.fixture(scope="session")
def tab(browser):
    return browser.new_page(has_touch=True)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a picture's page from file://. It must then raise no error and fetch nothing."""
    errors, requests = [], set()
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "request": lambda request: requests.add(request.url.split(":")[0]),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(picture, phone=False, color_scheme="light"):
        tab.set_viewport_size(PHONE if phone else SCREEN)
        tab.emulate_media(color_scheme=color_scheme)
        path = picture if isinstance(picture, Path) else picture.save(tmp_path / "page.html")
        tab.goto(path.as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not errors and requests <= {"file", "data"}


@pytest.fixture
def audit():
    """What a reader would find wrong, at every `stride`th moment of a page or frame."""

    def audit(page, stride=1):
        least = 11 if page.evaluate("innerWidth") <= PHONE["width"] else 14
        return page.evaluate(AUDIT, {"least": least, "stride": stride})

    return audit


class Firefox:
    """Drives Firefox by its own protocol, Marionette. Playwright needs a build of its own."""

    def __init__(self, port):
        self.stream = socket.create_connection(("127.0.0.1", port), timeout=60).makefile("rwb")
        self.receive()
        self.send("NewSession")

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert error is None, error
        return result

    def evaluate(self, code, argument=None):
        script = f"const x = ({code}); return typeof x === 'function' ? x(arguments[0]) : x"
        return self.send("ExecuteScript", script=script, args=[argument])["value"]

    def press(self, key):
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("Debian's Firefox is not on PATH.")
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program, "--headless", "--offline", "--marionette", "--no-remote", "--profile"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, profile], **quiet) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 90
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            driver = Firefox(int(port.read_text()))
            with driver.stream:
                yield driver
        finally:
            process.kill()
