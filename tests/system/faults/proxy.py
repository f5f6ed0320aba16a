"""A proxy on loopback in front of the tests' S3 server, which fails on cue."""

import os
import socket
import struct
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest.mock import patch

REFUSALS = {"slow down": (503, "SlowDown"), "deny": (403, "AccessDenied")}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        fault = self.server.fault(self.command, self.path)
        if fault in REFUSALS:
            return self.refuse(*REFUSALS[fault])
        if fault == "reset":
            return self.reset()
        with closing(HTTPConnection(self.server.upstream)) as upstream:
            headers = {k: v for k, v in self.headers.items() if k.lower() != "expect"}
            upstream.request(self.command, self.path, body, headers)
            reply = upstream.getresponse()
            content = reply.read()
        if fault == "lose the reply":
            return self.reset()
        if fault == "act, then deny":
            return self.refuse(*REFUSALS["deny"])
        if fault == "ignore conditions" and reply.status == 412:
            return self.answer(200, {}, b"")
        headers = {k: v for k, v in reply.getheaders() if k.lower() != "transfer-encoding"}
        return self.answer(reply.status, headers, content, cut=fault == "cut short")

    do_GET = do_PUT = do_HEAD = do_DELETE = do_POST = relay

    def answer(self, status, headers, content, cut=False):
        self.send_response_only(status)
        for name, value in ({"Content-Length": str(len(content))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if cut else content)
        self.close_connection = cut

    def refuse(self, status, code):
        text = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
        self.answer(status, {}, text.encode())

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def log_message(self, *_):
        pass


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.requests = upstream.removeprefix("http://"), []
        self.heal()

    def heal(self):
        self.fault = lambda method, path: None

    def fail(self, fault, times, when=lambda method, path: True):
        """The list that is returned gains each request that was disturbed."""
        fired = []

        def decide(method, path):
            if len(fired) < times and when(method, path):
                fired.append((method, path))
                return fault
            return None

        self.fault = decide
        return fired


@contextmanager
def through_proxy():
    with Proxy(os.environ["AWS_ENDPOINT_URL"]) as proxy:
        Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        with patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://127.0.0.1:{proxy.server_port}"):
            yield proxy
        proxy.shutdown()
