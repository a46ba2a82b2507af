"""A place for a shared home that a test can take down: a folder, or a real SeaweedFS on this machine's loopback."""

import json
import os
import secrets
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from support.processes import eventually, free_port

ACCESS_KEY, SECRET_KEY = "access-key-for-tests", "secret-key-for-tests"


def use_only(server, monkeypatch):
    """No client gets the developer's own AWS settings, so none reaches any other server."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")):
            monkeypatch.delenv(name)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)


class FolderServer:
    def __init__(self, folder):
        self._folder = folder
        self.environment = {}

    def new_url(self):
        return f"file://{self._folder}/{secrets.token_hex(4)}"

    @contextmanager
    def down(self):
        """With a file in the folder's place, nothing under it can be read or made."""
        link = self._folder
        target = link.readlink()
        self._point_at(target.with_name("a-file"))
        try:
            yield
        finally:
            self._point_at(target)

    def _point_at(self, target):
        draft = self._folder.with_name("link")
        draft.symlink_to(target)
        draft.replace(self._folder)

    def __enter__(self):
        self._folder.with_name("a-file").touch()
        self._folder.with_name("objects").mkdir()
        self._point_at(self._folder.with_name("objects"))
        return self

    def __exit__(self, *_):
        pass


class SeaweedServer:
    def __init__(self, folder):
        if not shutil.which("weed"):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("SeaweedFS's weed is not on PATH.")
        identity = {"name": "tests", "actions": ["Admin", "Read", "Write", "List"]}
        identity["credentials"] = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.ip.bind": "127.0.0.1", "dir": folder}
        options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 100, "volume.max": 20}
        options |= {"s3": "true", "s3.config": folder / "s3.json", "s3.port.iceberg": 0}
        options |= {"volume.minFreeSpace": 0}
        for part in ("master", "volume", "filer", "s3"):
            options |= {f"{part}.port": free_port(), f"{part}.port.grpc": free_port()}
        self._folder = folder
        self._command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
        self.endpoint = f"http://127.0.0.1:{options['s3.port']}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
        }

    def new_url(self):
        return f"s3://shop/{secrets.token_hex(4)}"

    def _takes_writes(self):
        from s3fs import S3FileSystem

        assert self._process.poll() is None, (self._folder / "log").read_text()
        bucket = S3FileSystem(
            key=ACCESS_KEY,
            secret=SECRET_KEY,
            endpoint_url=self.endpoint,
            client_kwargs={"region_name": "us-east-1"},
            use_listings_cache=False,
        )
        with suppress(Exception):
            if not bucket.exists("shop"):
                bucket.mkdir("shop")
            for _ in range(
                3
            ):  # just after its start, it may take one write and hold the next for many seconds
                bucket.pipe_file("shop/probe", b"x" * 10_000)
            return bucket.cat_file("shop/probe")

    def __enter__(self):
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        try:
            eventually(self._takes_writes, seconds=180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    @contextmanager
    def down(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()
