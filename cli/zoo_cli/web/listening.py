"""The socket, which only this computer can reach."""

import os
import socket

from zoo.errors import ZooError

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ZooError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Name another with --port, or take any free one with --port 0."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
