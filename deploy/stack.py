"""A real cluster on one machine: a Ray head, two worker nodes, and an MLflow server on PostgreSQL.

    python deploy/stack.py start DIR     then:  . DIR/env
    python deploy/stack.py stop DIR

`start` starts whichever services are not running, and `stop` ends exactly those that it started. Both take
the names of services, to act on some only. Everything listens on loopback and asks for a token or a password,
which are drawn at random on first use and kept in DIR.

It needs pie_dist[server] and Debian's postgresql package.
"""

import argparse
import hashlib
import json
import os
import pwd
import secrets
import shlex
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from pie_dist.cluster.connection import QUIET_RAY, folder_for_sockets
from pie_dist.cluster.janitor import end
from pie_dist.tracking.address import QUIET_MLFLOW

LOOPBACK = "127.0.0.1"
SERVICES = ("postgres", "mlflow", "head", "worker1", "worker2")
START_SECONDS = 180

# With multi-node mode off, Ray's processes take loopback as their address, and never look it up by way of a
# public server. `ray start` refuses to join in that mode, so it alone is told otherwise.
RAY_ON_LOOPBACK = f"""
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_: "{LOOPBACK}"
main()
"""


def new_secret() -> str:
    return secrets.token_hex(24)


@dataclass(frozen=True)
class Settings:
    postgres_port: int
    mlflow_port: int
    ray_port: int
    dashboard_port: int
    cpus: int
    ray_token: str = field(default_factory=new_secret)
    postgres_password: str = field(default_factory=new_secret)
    mlflow_password: str = field(default_factory=new_secret)
    session_key: str = field(default_factory=new_secret)


class Stack:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        # Ray's sockets lie under this folder, and a socket's path must be short.
        self.ray_folder = Path(folder_for_sockets(), f"pie-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}")

    @property
    def client_variables(self) -> dict[str, str]:
        return {
            "RAY_ADDRESS": f"http://{LOOPBACK}:{self.settings.dashboard_port}",
            "RAY_AUTH_TOKEN": self.settings.ray_token,
            "MLFLOW_TRACKING_URI": f"http://{LOOPBACK}:{self.settings.mlflow_port}",
            "MLFLOW_TRACKING_USERNAME": "admin",
            "MLFLOW_TRACKING_PASSWORD": self.settings.mlflow_password,
        }

    def start(self, name: str) -> None:
        if not processes_of(self.folder, name):
            starters = {"postgres": self._postgres, "mlflow": self._mlflow, "head": self._head}
            starters.get(name, lambda: self._worker(name))()
        print(f"{name} is up")

    def _postgres(self) -> None:
        data, port = self.folder / "postgres", self.settings.postgres_port
        programs = max(
            Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: int(p.parent.name), default=None
        )
        if programs is None:
            sys.exit("PostgreSQL is not installed. Run: apt-get install postgresql")
        user = pwd.getpwnam("postgres") if os.geteuid() == 0 else None  # It refuses to run as root.
        as_user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user else {}
        if not (data / "PG_VERSION").exists():
            data.mkdir(0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile("w") as password:
                print(self.settings.postgres_password, file=password, flush=True)
                for path in (data, password.name) if user else ():
                    shutil.chown(path, "postgres")
                options = [
                    "-D",
                    data,
                    "-U",
                    "mlflow",
                    "-E",
                    "UTF8",
                    "-A",
                    "scram-sha-256",
                    "--pwfile",
                    password.name,
                ]
                subprocess.run(
                    [programs / "initdb", *options], check=True, stdout=subprocess.DEVNULL, cwd="/", **as_user
                )
        command = [programs / "postgres", "-D", data, "-h", LOOPBACK, "-p", port, "-k", ""]
        ready = [programs / "pg_isready", "-q", "-h", LOOPBACK, "-p", str(port)]
        self._launch("postgres", command, {}, port, lambda: subprocess.run(ready).returncode == 0, **as_user)

    def _mlflow(self) -> None:
        settings = self.settings
        variables = QUIET_MLFLOW | {
            "MLFLOW_BACKEND_STORE_URI": f"postgresql+psycopg2://mlflow@{LOOPBACK}:{settings.postgres_port}/postgres",
            "PGPASSWORD": settings.postgres_password,
            "MLFLOW_AUTH_CONFIG_PATH": str(Path(__file__).resolve().with_name("auth.ini")),
            "MLFLOW_AUTH_ADMIN_PASSWORD": settings.mlflow_password,
            "MLFLOW_FLASK_SERVER_SECRET_KEY": settings.session_key,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        command = [sys.executable, "-m", "mlflow", "server", "--app-name", "basic-auth", "--workers", 1]
        command += ["--host", LOOPBACK, "--port", settings.mlflow_port]
        command += ["--artifacts-destination", self.folder / "artifacts"]
        self._launch(
            "mlflow", command, variables, settings.mlflow_port, lambda: listening(settings.mlflow_port)
        )

    def _head(self) -> None:
        options = ["--head", "--num-cpus", 0, "--port", self.settings.ray_port]
        options += ["--dashboard-host", LOOPBACK, "--dashboard-port", self.settings.dashboard_port]
        self._ray("head", options, self.settings.dashboard_port)

    def _worker(self, name: str) -> None:
        self._ray(
            name,
            ["--address", f"{LOOPBACK}:{self.settings.ray_port}", "--num-cpus", self.settings.cpus],
            None,
        )

    def _ray(self, name: str, options: list[object], port: int | None) -> None:
        # Without this file in its home, a Ray head asks cloud metadata addresses where it is.
        home = self.folder / "home"
        for folder in (home, self.ray_folder):
            folder.mkdir(0o700, exist_ok=True)
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        variables = QUIET_RAY | self.client_variables
        variables |= {
            "RAY_ADDRESS": f"{LOOPBACK}:{self.settings.ray_port}",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "HOME": str(home),
            "PYTHONUSERBASE": site.getuserbase(),
            "PIE_RESULTS": str(self.folder / "results"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        command = [sys.executable, "-u", "-c", RAY_ON_LOOPBACK, "start", "--block", *options]
        command += ["--node-ip-address", LOOPBACK, "--object-store-memory", 2**29]
        command += ["--temp-dir", self.ray_folder / name]
        # Nodes on one machine would otherwise compete for the same ports.
        command += ["--dashboard-agent-listen-port", 0, "--min-worker-port", 0, "--max-worker-port", 0]
        log = self.folder / f"{name}.log"
        self._launch(name, command, variables, port, lambda: "Ray runtime started" in log.read_text())

    def _launch(
        self,
        name: str,
        command: list[object],
        variables: dict[str, str],
        port: int | None,
        ready: Callable[[], bool],
        **as_user: object,
    ) -> None:
        if port is not None and listening(port):
            sys.exit(f"Port {port}, for {name}, is in use. Change it in {self.folder / 'settings.json'}.")
        log = self.folder / f"{name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | variables | {"PIE_STACK_SERVICE": str(self.folder / name)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                start_new_session=True,
                **as_user,
            )
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                stop(self.folder, name)
                sys.exit(f"{name} did not start. See {log}")
            time.sleep(0.2)


def processes_of(folder: Path, name: str) -> list[psutil.Process]:
    """A service's processes, known by a variable that only they inherit, so a reused id is never mistaken."""
    marked = [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("PIE_STACK_SERVICE") == str(folder / name)
    ]
    found = set(marked)
    for process in marked:
        with suppress(psutil.NoSuchProcess):
            found.update(
                process.children(recursive=True)
            )  # A process that sets its title loses its variables.
    return sorted(found, key=lambda process: process.pid)


def stop(folder: Path, name: str) -> None:
    processes = processes_of(folder, name)
    if name == "postgres" and processes:
        processes[0].send_signal(signal.SIGINT)  # Its fast shutdown. The other services hold nothing unsaved.
        psutil.wait_procs(processes, timeout=30)
    end(processes)
    while processes_of(folder, name):
        time.sleep(0.1)
    print(f"{name} is down")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=("start", "stop"))
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("services", nargs="*", help=f"by default: {' '.join(SERVICES)}")
    arguments = parser.parse_args()
    folder, names = arguments.folder, arguments.services or SERVICES
    if unknown := set(names) - set(SERVICES):
        parser.error(f"unknown service {unknown.pop()}; choose from {', '.join(SERVICES)}")
    if arguments.action == "stop":
        for name in reversed(names):
            stop(folder, name)
        return
    folder.mkdir(parents=True, exist_ok=True)
    os.umask(0o077)
    saved = folder / "settings.json"
    if not saved.exists():
        settings = Settings(5433, 5000, 6379, 8265, cpus=max((os.cpu_count() or 2) // 2, 1))
        saved.write_text(json.dumps(asdict(settings), indent=1))
    stack = Stack(folder, Settings(**json.loads(saved.read_text())))
    exports = (f"export {name}={shlex.quote(value)}\n" for name, value in stack.client_variables.items())
    (folder / "env").write_text("".join(exports))
    for name in names:
        stack.start(name)
    print(f"Next: . {shlex.quote(str(folder / 'env'))} && pie submit SPEC --wait --out DIR")


if __name__ == "__main__":
    main()
