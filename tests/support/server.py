"""A real HTTP server on loopback that serves a dict of paths and can be scripted to fail."""

import re
import select
import socket
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Reply:
    """How one answer differs from the normal one."""

    status: int | None = None
    headers: dict = field(default_factory=dict)
    body: bytes | None = None
    ignore_range: bool = False
    cut_after: int | None = None
    """Drop the connection after this many bytes of the body."""
    stall_after: int | None = None
    """Set `Server.stalled` after this many bytes, and send the rest once `Server.resume` is set."""


@dataclass
class Request:
    path: str
    target: str
    """As on the request line: a whole address if the server is used as a proxy."""
    headers: Message
    sent: int = 0


class Server(ThreadingHTTPServer):
    """Use as a context manager. `tls` is a server-side `ssl.SSLContext`."""

    def __init__(self, files=None, tls=None, ranges=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.files = dict(files or {})
        self.ranges = ranges
        self.requests = []
        self.replies = defaultdict(list)
        self.stalled, self.resume = threading.Event(), threading.Event()

    def script(self, path, *replies):
        """Answer the next requests for `path` with these, one each, and then normally."""
        self.replies[path].extend(replies)

    def requests_for(self, path):
        return [request for request in self.requests if request.path == path]

    @property
    def bytes_sent(self):
        return sum(request.sent for request in self.requests)

    def server_bind(self):
        # HTTPServer's own looks the host's name up, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.resume.set()
        self.shutdown()
        self.server_close()


def closed_url():
    """A loopback address at which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{unused.getsockname()[1]}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        request = Request(unquote(urlsplit(self.path).path), self.path, self.headers)
        server.requests.append(request)
        script = server.replies[request.path]
        reply = script.pop(0) if script else Reply()
        status, headers, body = self._answer(request.path, reply)
        with suppress(OSError):  # Clients hang up, or are killed, on purpose.
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers | reply.headers).items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            if self.command == "HEAD":
                return
            body = body[: reply.cut_after]
            if reply.stall_after is not None:
                self._send(request, body[: reply.stall_after])
                server.stalled.set()
                server.resume.wait()
            self._send(request, body[request.sent :])

    do_HEAD = do_GET

    def do_CONNECT(self):
        """As a proxy for HTTPS, to loopback alone."""
        request = Request(self.path, self.path, self.headers)
        self.server.requests.append(request)
        host, _, port = self.path.rpartition(":")
        if host not in ("127.0.0.1", "localhost"):
            self.send_error(403)
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", int(port))) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)

    def _send(self, request, data):
        request.sent += len(data)  # First, so that a client that has the bytes finds them counted.
        self.wfile.write(data)

    def _answer(self, path, reply):
        if reply.status or reply.body is not None:
            return reply.status or 200, {}, reply.body or b""
        if path not in self.server.files:
            return 404, {}, b""
        body = self.server.files[path]
        kind = "text/html" if path.endswith(("/", ".html")) else "application/octet-stream"
        headers = {"Content-Type": kind, "Accept-Ranges": "bytes"}
        asked = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        if not asked or reply.ignore_range or not self.server.ranges:
            return 200, headers, body
        first, last = asked.groups()
        start = int(first) if first else max(0, len(body) - int(last))
        stop = min(int(last) + 1, len(body)) if first and last else len(body)
        if start >= stop:
            return 416, {"Content-Range": f"bytes */{len(body)}"}, b""
        return 206, headers | {"Content-Range": f"bytes {start}-{stop - 1}/{len(body)}"}, body[start:stop]

    def log_message(self, *_):
        pass
