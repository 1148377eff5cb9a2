"""A private registry for Cargo, npm and Python on loopback: registry.py TOKEN PATH_TOKEN.

It prints its address. Each has the packages `first` and `second`, and answers only to the token,
or below the other. The npm ones have an install script,
which adds what it can see of the user's settings to the file named in `$SEEN`.
"""

import base64
import hashlib
import io
import json
import os
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN, PATH_TOKEN = sys.argv[1:]
FILES: dict[str, tuple[str, bytes]] = {}


def tarball(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def add_json(path: str, value: object) -> None:
    FILES[path] = ("application/json", json.dumps(value).encode())


def add_crate(url: str, name: str) -> None:
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
    crate = tarball({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": "pub const ONE: u8 = 1;"})
    FILES[f"/crates/{name}/1.0.0/download"] = ("application/gzip", crate)
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    add_json(f"/index/{name[:2]}/{name[2:4]}/{name}", entry)
    add_json("/index/config.json", {"dl": f"{url}/crates", "auth-required": True})


def add_npm_package(url: str, name: str) -> None:
    script = f"(echo {name} ran; cat ~/.npmrc; env) >> {os.environ['SEEN']}"
    manifest = {"name": name, "version": "1.0.0", "scripts": {"postinstall": script}}
    package = tarball({"package/package.json": json.dumps(manifest), "package/index.js": "module.exports = 1"})
    FILES[f"/npm/{name}.tgz"] = ("application/gzip", package)
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode()
    version = manifest | {"dist": {"tarball": f"{url}/npm/{name}.tgz", "integrity": integrity}}
    add_json(f"/npm/{name}", {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})


def add_wheel(_: str, name: str) -> None:
    packed, info, file = io.BytesIO(), f"{name}-1.0.dist-info", f"{name}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr(f"{name}.py", "ONE = 1\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    FILES[f"/simple/{file}"] = ("application/zip", packed.getvalue())
    link = f"../{file}#sha256={hashlib.sha256(packed.getvalue()).hexdigest()}"
    FILES[f"/simple/{name}/"] = ("text/html", f'<a href="{link}">{file}</a>'.encode())


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self) -> bytes:
        login = self.headers.get("Authorization", "")
        if login.startswith("Basic "):
            login = base64.b64decode(login.removeprefix("Basic ")).decode()
        if self.path.startswith(f"/{PATH_TOKEN}/"):
            login, self.path = TOKEN, self.path.removeprefix(f"/{PATH_TOKEN}")
        kind, body = FILES.get(self.path, ("text/plain", b"")) if TOKEN in login else ("text/plain", b"")
        self.send_response(200 if body else 404 if TOKEN in login else 401)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=0, private, must-revalidate")
        self.end_headers()
        return body

    def do_GET(self) -> None:
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    url = f"http://127.0.0.1:{server.server_port}"
    for name in ("first", "second"):
        for add in (add_crate, add_npm_package, add_wheel):
            add(url, name)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(url, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
