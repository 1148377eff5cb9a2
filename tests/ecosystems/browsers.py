"""Stands in for Playwright's download host on loopback, and prints its address.

Each program that it serves starts this machine's Chromium.
"""

import io
import shutil
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        # As in `chrome-headless-shell-linux64.zip`, which holds a folder of that name.
        folder = PurePosixPath(self.path).stem
        program = zipfile.ZipInfo(f"{folder}/{folder.partition('-linux')[0]}" if "chrome" in folder else folder)
        program.external_attr = 0o100755 << 16
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            files.writestr(program, f'#!/bin/sh\nexec {shutil.which("chromium")} --disable-gpu "$@"\n')
        self.send_response(200)
        self.send_header("Content-Length", str(archive.tell()))
        self.end_headers()
        self.wfile.write(archive.getvalue())

    def log_message(self, *_: object) -> None:
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{server.server_port}", flush=True)
sys.stdin.read()
