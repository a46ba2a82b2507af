"""The Dockerfile and the compose file without Docker: their steps and commands, on a folder that stands for `/`."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

from .faults import tool
from .processes import environment

CHECKOUT = Path(__file__).parents[2]
ABSOLUTE = re.compile(r"(?<![\w./])(/opt/pasbr|/src|/var/lib/pasbr|/usr/local/bin|/home/pasbr|/data)\b")


def compose_config(*options, **variables):
    command = [tool("docker-compose"), "--env-file", os.devnull, *options, "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=CHECKOUT, env=environment() | variables))[
        "services"
    ]


def copy_build_context(target):
    for line in (CHECKOUT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            _copy(CHECKOUT / line[1:], target / line[1:])


def _stages():
    from dockerfile_parse import DockerfileParser  # `make test` does not install it

    stages = {}
    for step in DockerfileParser(str(CHECKOUT)).structure:
        if step["instruction"] == "FROM":
            parent, _, name = step["value"].split()
            stages[name] = [*stages.get(parent, [])]
        elif step["instruction"] != "COMMENT":
            stages[name].append((step["instruction"], step["value"]))
    return stages


class Image:
    """Not done as in Docker: adding the user, and compiling every library to bytecode, which takes minutes."""

    def __init__(self, root, target):
        self.root, self._stages = root, _stages()
        # What the base image brings: a Python with pip.
        subprocess.run([sys.executable, "-m", "venv", root / "usr" / "local"], check=True)
        self._context = root / "context"
        copy_build_context(self._context)
        self.variables, self.folder, self.health_check = self._build(target)

    def moved(self, text):
        return ABSOLUTE.sub(lambda match: f"{self.root}{match[0]}", text)

    def _build(self, stage):
        variables = environment() | {"PATH": self.moved("/usr/local/bin:") + os.defpath}
        folder, health_check = self.root, None
        for instruction, value in self._stages[stage]:
            words = shlex.split(value := self.moved(value))
            if instruction == "ENV":
                variables |= dict(Template(word).substitute(variables).split("=", 1) for word in words)
            elif instruction in ("WORKDIR", "VOLUME"):
                Path(value).mkdir(parents=True, exist_ok=True)
                folder = Path(value) if instruction == "WORKDIR" else folder
            elif instruction == "RUN" and words[0] != "useradd":
                subprocess.run(["sh", "-c", value], cwd=folder, env=_for_building(variables), check=True)
            elif instruction == "COPY" and words[0].startswith("--from="):
                self._build(words[0].removeprefix("--from="))
                shutil.rmtree(self.moved("/src"))
            elif instruction == "COPY":
                *sources, target = (word for word in words if not word.startswith("--"))
                for source in sources:
                    path = folder / target / (source if target.endswith("/") else "")
                    _copy(self._context / source, path)
                    if words[0].startswith("--chmod="):
                        path.chmod(int(words[0].removeprefix("--chmod="), 8))
            elif instruction == "HEALTHCHECK":
                health_check = json.loads(value.partition("CMD")[2])
        return variables, folder, health_check

    def start(self, service, **variables):
        """A service of the compose file. Its bind mounts are copied."""
        for mount in service["volumes"]:
            if mount["type"] == "bind" and mount["source"] != os.devnull:
                _copy(Path(mount["source"]), Path(self.moved(mount["target"])))
        own = {name: self.moved(value) for name, value in service["environment"].items()}
        return subprocess.Popen(service["command"], cwd=self.folder, env=self.variables | own | variables)


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copyfile(source, target)


def _for_building(variables):
    variables = variables | {"UV_COMPILE_BYTECODE": "0"}
    if links := variables.get("PIP_FIND_LINKS"):
        # A machine with wheels of its own takes PyTorch from them, and may not reach PyTorch's index.
        variables["UV_FIND_LINKS"] = ",".join(links.split())
        variables.pop("UV_TORCH_BACKEND", None)
    return variables
