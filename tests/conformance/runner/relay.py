"""Stands between a client and a daemon on Unix sockets, and loses replies on request."""

import socket
import socketserver
import threading
from contextlib import suppress

_FRAME_HEADER_BYTES = 9
_DATA_FRAME = 0


class Relay(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path: str, daemon_path: str) -> None:
        super().__init__(path, _Connection)
        self.address = f"unix:{path}"
        self.daemon_path = daemon_path
        # The connection breaks at the first byte of a reply, so after the daemon has done the work.
        self.replies_to_lose = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Connection(socketserver.BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        with socket.socket(socket.AF_UNIX) as daemon, suppress(OSError):
            daemon.connect(self.server.daemon_path)
            threading.Thread(target=self._forward_requests, args=(daemon,), daemon=True).start()
            with daemon.makefile("rb") as frames:
                while len(header := frames.read(_FRAME_HEADER_BYTES)) == _FRAME_HEADER_BYTES:
                    if header[3] == _DATA_FRAME and self.server.replies_to_lose > 0:
                        self.server.replies_to_lose -= 1
                        break
                    self.request.sendall(header + frames.read(int.from_bytes(header[:3], "big")))
            self.request.shutdown(socket.SHUT_RDWR)

    def _forward_requests(self, daemon: socket.socket) -> None:
        with suppress(OSError):
            while piece := self.request.recv(1 << 16):
                daemon.sendall(piece)
            daemon.shutdown(socket.SHUT_RDWR)
