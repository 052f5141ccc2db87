"""Receive Backstop's webhooks, and print each one that is signed.

    pip install -r examples/requirements.txt
    export BACKSTOP_WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)
    python3 examples/receive_webhooks.py 9000 &
    backstop serve --upstream URL --webhook http://127.0.0.1:9000
"""

import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["BACKSTOP_WEBHOOK_SECRET"])
# An event may come twice. A real receiver keeps these ids in its database.
handled: set[str] = set()


def handle(event: dict[str, Any]) -> None:
    """Your code goes here. On approval.decided, run your agent for event["data"]["conversation"]."""
    print(event["type"], event["text"], flush=True)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            event = webhook.verify(body, dict(self.headers))
        except (WebhookVerificationError, ValueError):
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        if self.headers["webhook-id"] not in handled:
            handle(event)
            handled.add(self.headers["webhook-id"])
        self.send_response(HTTPStatus.NO_CONTENT)
        self.end_headers()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
