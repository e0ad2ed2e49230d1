"""The gRPC server that a Unity game dials. Each call of the game stays open until the trainer answers it."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import Empty, SimpleQueue
from typing import Any

from sparring import plugins
from sparring.games.engines.link import POLL_SECONDS, Waiting
from sparring.games.engines.listening import LOOPBACK, listen, port_in_use

_SERVICE, _METHOD = "communicator_objects.UnityToExternalProto", "Exchange"
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Two trainers would otherwise share a port, and each get some of the calls.
    ("grpc.max_receive_message_length", -1),  # gRPC refuses a call past its limit without telling us.
)
_FAREWELL_SECONDS = 1.0


class Server:
    """A server passes calls and answers as bytes. Once it is closed, every call gets the farewell."""

    def __init__(self, port: int, farewell: bytes) -> None:
        grpc = plugins.import_extra("grpc", "grpcio>=1.66")
        self._farewell = farewell
        self._calls: SimpleQueue[bytes] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        listen(port).close()  # This fails more quietly than gRPC does.
        methods = {_METHOD: grpc.unary_unary_rpc_method_handler(self._exchange)}
        self._thread = _DaemonThread()
        service = grpc.method_handlers_generic_handler(_SERVICE, methods)
        self._server = grpc.server(self._thread, [service], options=_OPTIONS)
        try:
            self.port: int = self._server.add_insecure_port(f"{LOOPBACK}:{port}")
        except RuntimeError as error:
            raise port_in_use(port) from error
        self._thread.start()
        self._server.start()

    def receive(self, waiting: Waiting) -> bytes:
        while True:
            try:
                return self._calls.get(timeout=POLL_SECONDS)
            except Empty:
                pass
            waiting()

    def answer(self, message: bytes) -> None:
        self._answers.put(message)

    def close(self) -> None:
        self._answers.put(self._farewell)
        self._server.stop(_FAREWELL_SECONDS).wait()
        self._thread.shutdown()

    def _exchange(self, call: bytes, _context: object) -> bytes:
        self._calls.put(call)
        if (answer := self._answers.get()) is self._farewell:
            self._answers.put(answer)
        return answer


class _DaemonThread(Executor):
    """Python waits for a `ThreadPoolExecutor` as it exits, and would wait for ever behind an open call."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def start(self) -> None:
        threading.Thread(target=self._work, name="unity-link", daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put(lambda: future.set_result(function(*args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
