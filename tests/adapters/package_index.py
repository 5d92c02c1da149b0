"""Wheels, and an index on loopback to which a test releases them."""

import contextlib
import functools
import hashlib
import http.server
import threading
import zipfile


def write_wheel(folder, name, version, code="", *, needs=(), script=None, tag="py3-none-any", python=None):
    info = f"{name}-{version}.dist-info"
    headers = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {need}" for need in needs)]
    headers += [f"Requires-Python: {python}"] if python else []
    files = {
        f"{name}.py": f"VERSION = {version!r}\n{code}",
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *headers, ""]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **({f"{info}/entry_points.txt": f"[console_scripts]\n{script} = {name}:main\n"} if script else {}),
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
        for member, content in files.items():
            wheel.writestr(member, content)
    return path


class _Handler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *_):
        pass


class PackageIndex:
    """Anything else in `folder` is served too, under `url`."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.variables = {"UV_DEFAULT_INDEX": url}

    def release(self, name, version, code="", **keys):
        folder = write_wheel(self.folder / name, name, version, code, **keys).parent
        links = [
            f'<a href="{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">{wheel.name}</a>'
            for wheel in folder.glob("*.whl")
        ]
        (folder / "index.html").write_text("\n".join(links))


@contextlib.contextmanager
def serving_packages(folder):
    folder.mkdir(exist_ok=True)
    handler = functools.partial(_Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield PackageIndex(folder, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
