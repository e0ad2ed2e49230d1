import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from sparring.errors import InputError
from sparring.reporting.dashboard.server import serving

from toys.written import write_run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_run(folder / "outside")
    return write_run(folder / "root" / "run").path.parent


@pytest.fixture(scope="module")
def port(root):
    with serving(root, "127.0.0.1", 0, ["Proxy.test"]) as address:
        yield urlsplit(address).port


def ask(port, target, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, target, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:80", "[::1]:8765", "proxy.test"])
def test_it_answers_to_its_own_names(host, port):
    status, body = ask(port, "/page?path=run", Host=host)
    assert (status, json.loads(body)["title"]) == (200, "run")


@pytest.mark.parametrize(
    "host", ["other.test", "localhost.other.test", "localhost:1@other.test", "[::2]", ""]
)
@pytest.mark.parametrize("target", ["/", "/page?path=run"])
def test_a_foreign_host_header_is_refused(host, target, port):
    status, body = ask(port, target, Host=host)
    assert status == 400
    assert "--allow-host" in body


@pytest.mark.parametrize(
    "target",
    [
        "/page?path=../outside",
        "/page?path=%2e%2e%2foutside",
        "/run/manifest.json",
        "/../outside/manifest.json",
    ],
)
def test_it_serves_no_files_and_nothing_outside(target, port):
    status, body = ask(port, target)
    assert status == 404
    assert "0.0.7" not in body


def test_it_takes_no_writes(port):
    assert {ask(port, "/page", method)[0] for method in ("POST", "PUT", "DELETE")} == {405}


def test_a_port_in_use_is_bad_input(root, port):
    with pytest.raises(InputError, match="Choose another --port"), serving(root, "127.0.0.1", port):
        pass
