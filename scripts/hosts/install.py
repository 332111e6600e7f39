"""Installs the hosts from npm."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from hosts.common import CouldNotRun, read_json
from hosts.launchers.base import Host

LATEST = "latest"


@dataclass(frozen=True)
class Installed:
    host: Host
    version: str
    program: Path


def version_in(folder: Path, host: Host) -> str | None:
    manifest = folder / "node_modules" / host.package / "package.json"
    return read_json(manifest)["version"] if manifest.exists() else None


def install(host: Host, version: str, folder: Path) -> Installed:
    """Does nothing if that version is there already."""
    program = folder / "node_modules/.bin" / host.program
    if version_in(folder, host) != version or not program.exists():
        print(f"Installing {host.package}@{version} in {folder}", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        options = ["--prefix", str(folder), "--save-exact", "--no-audit", "--no-fund", "--loglevel=error"]
        if subprocess.call(["npm", "install", *options, f"{host.package}@{version}"]) != 0:
            raise CouldNotRun(f"npm could not install {host.package}@{version}")
    return Installed(host, version_in(folder, host) or version, program)
