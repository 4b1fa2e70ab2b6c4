"""A local HTTP server that records what is posted to it."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Post:
    path: str
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Endpoint:
    url: str = ""
    posts: list[Post] = field(default_factory=list)


@contextlib.contextmanager
def endpoint(answer):
    """`answer(post)` gives the status and a JSON value to reply with."""
    found = Endpoint()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            post = Post(
                self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))
            )
            found.posts.append(post)
            status, value = answer(post)
            body = json.dumps(value).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        found.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield found
        finally:
            server.shutdown()


def completion(text):
    """The reply of an OpenAI-compatible server."""
    return 200, {"choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]}
