"""Serves a folder on loopback: mirror.py FOLDER LOGIN [CERTIFICATE KEY].

It prints its address. With a LOGIN, as USER:PASSWORD, it answers only to that.
"""

import base64
import os
import ssl
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

FOLDER, LOGIN, *TLS = sys.argv[1:]


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if not LOGIN or self.headers["Authorization"] == "Basic " + base64.b64encode(LOGIN.encode()).decode():
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    os.chdir(FOLDER)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if TLS:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(TLS[0], TLS[1])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"{'https' if TLS else 'http'}://127.0.0.1:{server.server_port}", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
