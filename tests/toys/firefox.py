"""Headless Firefox, driven by its Marionette protocol, since Playwright needs a build of its own."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from itertools import takewhile

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
"""It listens on any free port of loopback, looks up no name, and fetches no settings."""


@contextmanager
def firefox(profile):
    """Give a function that sends a WebDriver command. One that seeks an element waits for it."""
    found = shutil.which("firefox-esr") or shutil.which("firefox")
    assert found, "This test needs Firefox on PATH, as from `apt-get install firefox-esr`."
    profile.mkdir()
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [found, "--headless", "--marionette", "--no-remote", "--profile", profile]
    environment = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}  # Else it ignores that last preference.
    with subprocess.Popen(command, env=environment) as process:
        try:
            while not ((file := profile / "MarionetteActivePort").exists() and file.read_text()):
                assert process.poll() is None, "Firefox did not start."
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(file.read_text())), 120) as connection:
                _receive(connection)
                send = partial(_send, connection)
                send("NewSession", timeouts={"implicit": 60_000})
                yield send
        finally:
            process.terminate()


def _send(connection, command, **parameters):
    message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
    connection.sendall(b"%d:%s" % (len(message), message))
    _, _, error, result = _receive(connection)
    assert error is None, error["message"]
    return result.get("value")


def _receive(connection):
    with connection.makefile("rb") as stream:
        length = b"".join(takewhile(bytes.isdigit, iter(partial(stream.read, 1), b"")))
        return json.loads(stream.read(int(length)))
