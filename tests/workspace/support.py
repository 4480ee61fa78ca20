"""Scripts that make tool calls, archives as other programs write them, and an FTP server."""

import io
import json
import logging
import tarfile
import threading
import zipfile

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.support.files import config, flow, store

PASSWORD = "ftp-password-for-tests"
LOGIN = {"username": "clerk", "password": {"secret": "ftp"}}
PACK, UNPACK = "files__pack_files", "files__unpack_file"
DOWNLOAD, PRESIGN = "files__download_file", "files__create_presigned_url"
FILE_TOOLS = ["ls", "glob", "grep", "read_file", "write_file", "edit_file", "copy_file"]
EVERYTHING = [*FILE_TOOLS, "move_file", "remove_file", PACK, UNPACK, DOWNLOAD, PRESIGN]

_CALLER = f"""
const answers = [];
for (const [name, given] of variables.calls) {{
  try {{ answers.push(await tools[name](given)); }} catch (e) {{ answers.push("! " + e.message); }}
}}
{store("{ answers }")}
"""


def use(name, /, **arguments):
    return [name, arguments]


def read(path):
    return use("read_file", file_path=path)


def write(path, content="new"):
    return use("write_file", file_path=path, content=content)


def caller(declared=None, granted=None, *, allow=EVERYTHING, forbid=(), connections=None, **root):
    """A code state that makes the calls it is given. By default it has every mount in full."""
    declared = declared or {}
    if granted is None:
        granted = [{"mount": k, "access": v.get("access", "read")} for k, v in declared.items()]
    tools = {"allow_always": allow, "forbid_always": list(forbid)}
    root = {"tools": tools, "mounts": {"allow_always": granted}} | root
    settings = config(mounts=declared, connections=connections or {})
    return flow({"work": {"run": _CALLER}}, **root) | settings


def answers(api, *calls):
    """Each call's result, or its error after `! `."""
    session = api.run(variables={"calls": list(calls)})
    assert session["status"] == "completed", json.dumps(session["error"])
    return session["variables"]["answers"]


def failed(answer, *words):
    return answer.startswith("! ") and all(word in answer for word in words)


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, mode="w:gz", **details):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            for key, value in details.items():
                setattr(entry, key, value)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


class Ftp:
    """Serves `folder` on loopback. `before_command` is called in the server's thread."""

    def __init__(self, folder):
        self.folder = folder
        self.before_command = lambda handler, line: None
        outer = self

        class Handler(FTPHandler):
            authorizer = DummyAuthorizer()
            auth_failed_timeout = 0

            def pre_process_command(self, line, command, argument):
                if not outer.before_command(self, line):
                    super().pre_process_command(line, command, argument)

        logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
        Handler.authorizer.add_user("clerk", PASSWORD, str(folder), perm="elradfmw")
        self._server = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop())
        self.url = f"ftp://127.0.0.1:{self._server.address[1]}"
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def _serve(self):
        while not self._closing.is_set():
            self._server.ioloop.loop(0.02, blocking=False)
        self._server.close_all()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
