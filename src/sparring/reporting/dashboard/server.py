"""The web server. It has two addresses, the document and its pages, and serves no files.

The document holds nothing of the runs, and a page is given only for the server's token. The printed address
has the token after its `#`, which a browser sends to no server, proxy or linked site. The script passes it
on in a header. A cookie would not do, since a browser sends those to every port of the host.
"""

import errno
import ipaddress
import re
import secrets
import socket
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from sparring.errors import InputError
from sparring.reporting.dashboard.library import Library, NotFoundError
from sparring.reporting.views.document import document, to_json
from sparring.reporting.views.folder import error_page

_USUAL_PORT = 8765
_TOKEN_HEADER = "Sparring-Token"
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}


@contextmanager
def serving(folder: Path, host: str, port: int | None, allowed_hosts: Collection[str] = ()) -> Iterator[str]:
    """Serve from a thread for the length of the block, and give the address. Port 0 is any free one."""
    library, token = Library(folder), secrets.token_hex(16)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        names = {*_LOOPBACK_NAMES, host, *allowed_hosts}
        if not ipaddress.ip_address(address).is_loopback:
            names.add(socket.gethostname())
        app = _for_hosts(_application(library, token), {name.lower() for name in names})
        config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
            yield f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/#token={token}"
        finally:
            server.should_exit = True
            thread.join()


def _application(library: Library, token: str) -> Starlette:
    shell = document(None)

    def page(request: Request) -> Response:
        if not secrets.compare_digest(request.headers.get(_TOKEN_HEADER, "").encode(), token.encode()):
            return PlainTextResponse("Open the address that `sparring dashboard` printed.", 403, _HEADERS)
        start, query, status = time.thread_time(), request.query_params, 200
        try:
            content = library.page(query.get("path", ""), query.getlist("show") or None)
        except NotFoundError as error:
            content, status = error_page("Not found", str(error)) | {"trail": [(library.root.name, "")]}, 404
        body = to_json(content)
        work = {"Work-Milliseconds": f"{1000 * (time.thread_time() - start):.1f}"}
        return Response(body, status, _HEADERS | work, "application/json")

    routes = [Route("/", lambda _: HTMLResponse(shell, headers=_HEADERS)), Route("/page", page)]
    return Starlette(routes=routes)


def _for_hosts(app: ASGIApp, names: Collection[str]) -> ASGIApp:
    """Answer only to these host names, which a site that rebinds its own name to here cannot send."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        found = _HOST_HEADER.fullmatch(Headers(scope=scope).get("host", "").lower())
        if found and (found[1] or found[2]) in (*names, scope["server"][0]):
            await app(scope, receive, send)
        else:
            advice = "The dashboard does not answer to this host name. If it is yours, add --allow-host NAME."
            await PlainTextResponse(advice, 400, _HEADERS)(scope, receive, send)

    return guarded


def _listen(host: str, port: int | None) -> socket.socket:
    """Listen on the port or, if none is given, on the usual one or any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(InputError):
            return _listen(host, _USUAL_PORT)
    try:
        return socket.create_server((host, port or 0), family=family)
    except (OSError, TypeError) as error:
        is_port = getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES)
        advice = "Choose another --port." if is_port else "--host should be an address of this machine."
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}, port {port or 0}: {cause}. {advice}") from error
