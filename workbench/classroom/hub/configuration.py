"""A class's `jupyterhub_config.py`, and what must hold before its hub starts."""

from collections.abc import Callable
from contextlib import chdir
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from jupyterhub.app import JupyterHub
from traitlets.config.loader import Config

from workbench.classroom.hub.certificate import own_certificate
from workbench.classroom.hub.confinement import can_confine
from workbench.errors import WorkbenchError
from workbench.files import write_atomically

_SHIPPED = Path(__file__).with_name("jupyterhub_config.py")
_OLD_PACKAGE, _PACKAGE = b"workbench.jupyter.hub", b"workbench.classroom.hub"


def write_configuration(folder: Path) -> None:
    """In one that is there already, only the package of our two classes is brought up to date."""
    path = folder / _SHIPPED.name
    if not path.exists():
        write_atomically(path, _SHIPPED.read_bytes())
    elif _OLD_PACKAGE in (text := path.read_bytes()):
        write_atomically(path, text.replace(_OLD_PACKAGE, _PACKAGE))


def safe_options(folder: Path, options: list[str], progress: Callable[[str], None]) -> list[str]:
    """JupyterHub's `options`, with HTTPS wherever other machines can connect."""
    hub = _load(folder, options).JupyterHub
    if "LearnerSpawner" in str(hub.get("spawner_class")) and not can_confine():
        raise WorkbenchError(
            "this Linux has no Landlock, so learners could read the passwords and each other's "
            "files. Use Linux 6.2 or later with Landlock on, or name a spawner that gives each "
            f"learner an account in {folder / _SHIPPED.name}"
        )
    hosts = [str(hub.get("ip", ""))]
    if "bind_url" in hub:
        hosts.append(urlsplit(str(hub.bind_url)).hostname or "")
    exposed = [host for host in hosts if not _is_loopback(host)]
    if not exposed or hub.get("ssl_cert"):
        return options
    path, fingerprint = own_certificate(folder, exposed[0])
    progress(
        "Serving HTTPS with the class's own certificate. Browsers ask once whether to trust it; "
        f"its SHA-256 fingerprint is\n{fingerprint}"
    )
    return [*options, f"--JupyterHub.ssl_cert={path}", f"--JupyterHub.ssl_key={path}"]


def _load(folder: Path, options: list[str]) -> Config:
    """By JupyterHub itself, since the file's `get_config` asks for the running application."""
    hub = JupyterHub.instance()
    hub.raise_config_file_errors = True
    try:
        hub.parse_command_line(options)
        with chdir(folder):
            hub.load_config_file(hub.config_file)
    except Exception as error:  # It is the teacher's own Python.
        raise WorkbenchError(f"cannot use {folder / hub.config_file}: {error}") from None
    finally:
        JupyterHub.clear_instance()
    return Config(hub.config)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
