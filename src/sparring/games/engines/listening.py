"""Every link listens on loopback only, and takes messages up to one size."""

import socket

from sparring.games.engines.link import LinkError, PortInUseError

LOOPBACK = "127.0.0.1"
LARGEST_MESSAGE = 256 * 2**20


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except PermissionError as error:
        raise PortInUseError(f"The system does not let Sparring use port {port}. Choose another.") from error
    except OSError as error:
        raise port_in_use(port) from error


def port_in_use(port: int) -> PortInUseError:
    return PortInUseError(
        f"Port {port} is in use, perhaps by another trainer. Stop that program, or choose another port."
    )


def require_small(size: int) -> None:
    """Refuse a message of so many bytes if it is past the limit."""
    if size > LARGEST_MESSAGE:
        raise LinkError(
            f"it sent too large a message: {size / 2**20:,.0f} MiB, "
            f"where the limit is {LARGEST_MESSAGE / 2**20:,.0f} MiB"
        )
