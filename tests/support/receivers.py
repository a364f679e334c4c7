"""A real HTTP server and a real SMTP server on loopback, which keep what they are sent."""

import json
import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = self.server.status
        self.server.headers = self.headers
        kept = self.server.got if status == 200 else self.server.refused
        kept.append((self.path, json.loads(body) if body else None))
        self.server.answering.wait()
        self.send_response(status)
        self.end_headers()

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Web(ThreadingHTTPServer):
    """It answers with `status`, and only while `answering` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.host}"
        self.status = 200
        self.got = []
        self.refused = []
        self.answering = threading.Event()
        self.answering.set()

    def titles(self):
        """Those of the messages that it has taken, without the host's name."""
        return [body["title"].partition(": ")[2] for _, body in self.got if body]

    def alerts(self):
        """The subject and the state of each alert that it has received in full."""
        return [
            ": ".join(line.split(": ")[:2])
            for line in self.text().splitlines()
            if not line.startswith(" ")
        ]

    def text(self):
        """All the messages that it has taken, as one text."""
        return "\n".join(body["message"] for _, body in self.got if body)


@contextmanager
def serving_web():
    with Web() as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()


class Inbox(list):
    """It refuses any address that begins with `nobody`."""

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.was_encrypted = session.ssl is not None
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def serving_mail(**options):
    inbox = Inbox()
    with socket.create_server(("127.0.0.1", 0)) as free:
        inbox.port = free.getsockname()[1]
    server = Controller(inbox, hostname="127.0.0.1", port=inbox.port, **options)
    server.start()
    try:
        yield inbox
    finally:
        server.stop()
