"""Git's own smart HTTP backend on loopback. Pushes, and all under `private/`, need `PASSWORD`."""

import base64
import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.doubles.loopback import Served

USERNAME, PASSWORD = "bot", "open-sesame-8f3a"


class GitHost(Served):
    def __init__(self, root, address=("127.0.0.1", 0), handler=None):
        self.root = root
        self.moved = {}
        """The new path of each repository that was renamed."""
        self._server = ThreadingHTTPServer(address, handler or GitHandler)
        self._server.host = self
        self.url = "http://{}:{}".format(*self._server.server_address)


class GitHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        given = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode()
        guarded = self.path.startswith("/private/") or "receive-pack" in self.path
        if guarded and given.partition(":")[2] != PASSWORD:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        if new := self.server.host.moved.get(path.removesuffix("/info/refs")):
            self.send_response(301)
            self.send_header("Location", f"{self.server.host.url}{new}/info/refs?{query}")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.host.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": USERNAME,
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True, check=False
        )
        head, _, content = answer.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        headers["Content-Length"] = str(len(content))
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET
