import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from sparring.errors import InputError
from sparring.reporting.dashboard.server import serving

from toys.synthetic_runs import write_run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_run(folder / "outside")
    return write_run(folder / "root" / "run").path.parent


@pytest.fixture(scope="module")
def address(root):
    with serving(root, "127.0.0.1", 0, ["Proxy.test"]) as printed:
        yield urlsplit(printed)


def token_of(address):
    return address.fragment.removeprefix("token=")


def respond(address, target, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", address.port)) as connection:
        connection.request(method, target, headers=headers)
        response = connection.getresponse()
        return response, response.read().decode()


def ask(address, target, method="GET", **headers):
    response, body = respond(address, target, method, **{"Sparring-Token": token_of(address)} | headers)
    return response.status, body


@pytest.mark.parametrize("target", ["/page", "/page?path=run", "/page?path=absent"])
def test_without_the_token_it_says_nothing_of_the_runs(target, address):
    token = token_of(address)
    wrong = [{"Sparring-Token": each} for each in ("", token[:-1], token + "0", "é" * len(token))]
    for headers in ({}, *wrong):
        response, body = respond(address, target, **headers)
        assert (response.status, body) == (403, "Open the address that `sparring dashboard` printed.")


@pytest.mark.parametrize("target", ["/", "/page?path=run"])
def test_no_reply_holds_the_token_or_sets_a_cookie(target, address):
    response, body = respond(address, target, **{"Sparring-Token": token_of(address)})
    assert (response.status, response.getheader("Set-Cookie")) == (200, None)
    assert token_of(address) not in f"{response.headers}{body}"


def test_each_server_has_its_own_token(root, address):
    with serving(root, "127.0.0.1", 0) as other:
        assert ask(urlsplit(other), "/page")[0] == 200
        assert ask(urlsplit(other), "/page", **{"Sparring-Token": token_of(address)})[0] == 403


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:80", "[::1]:8765", "proxy.test"])
def test_it_answers_to_its_own_names(host, address):
    status, body = ask(address, "/page?path=run", Host=host)
    assert (status, json.loads(body)["title"]) == (200, "run")


@pytest.mark.parametrize(
    "host", ["other.test", "localhost.other.test", "localhost:1@other.test", "[::2]", ""]
)
@pytest.mark.parametrize("target", ["/", "/page?path=run"])
def test_a_foreign_host_header_is_refused(host, target, address):
    status, body = ask(address, target, Host=host)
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
def test_it_serves_no_files_and_nothing_outside(target, address):
    status, body = ask(address, target)
    assert status == 404
    assert "0.0.7" not in body


def test_it_takes_no_writes(address):
    assert {ask(address, "/page", method)[0] for method in ("POST", "PUT", "DELETE")} == {405}


def test_a_port_in_use_is_bad_input(root, address):
    with pytest.raises(InputError, match="Choose another --port"), serving(root, "127.0.0.1", address.port):
        pass
