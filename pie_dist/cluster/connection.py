"""Starting an embedded Ray that stays on this machine, or joining a cluster."""

import logging
import os
import secrets
import shutil
import signal
import site
import socket
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any

from pie_dist.arrays import PACKAGE
from pie_dist.cluster import janitor
from pie_dist.cluster.secrets import host_and_port, redact
from pie_dist.errors import InputError

Gather = Callable[[Path], object]

ANSWER_SECONDS = 4
TOKEN_REMEDY = (
    "Put the cluster's token (`ray get-auth-token` on its head) in RAY_AUTH_TOKEN or ~/.ray/auth_token, "
    "or for a cluster without one set RAY_AUTH_MODE=disabled."
)
# Ray reads these when it is imported.
QUIET_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
}
# A task has one processor, and sums in another order on more threads.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A socket's path may have about 100 bytes, and our folders and Ray's own names take the rest.
MAX_TEMPORARY_PATH_BYTES = 22


def resolve_address(address: str | None) -> str | None:
    """The cluster to join, from the argument or RAY_ADDRESS, once it has answered. None means embedded."""
    address = address or os.environ.get("RAY_ADDRESS")
    if not address or address == "local":
        return None
    if address == "auto":
        return address
    if (place := host_and_port(address)) is None:
        raise InputError(
            "`pie sweep` joins Ray from its head node: --address or RAY_ADDRESS must be HOST:PORT or 'auto'. "
            "From another machine, use `pie submit --address http://HEAD:8265`."
        )
    try:
        socket.create_connection(place, ANSWER_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Ray does not answer at {address} ({error}). Give the HOST:PORT that `ray start --head` "
            "printed, or leave out --address and RAY_ADDRESS to run on this machine."
        ) from None
    return address


@contextmanager
def connected(
    address: str | None, gather: Gather | None = None, workers: int | None = None
) -> Iterator[bool]:
    """Ray, for the length of the block. A Ray that the caller has already started is used as it is.

    A cluster's workers are sent pie_dist, and start in a copy of the folder that `gather` fills. The result says
    whether they have such a folder.
    """
    with environment(QUIET_RAY | {"HOME": users_home()}), ExitStack() as stack:
        import ray

        stack.enter_context(quiet_logs())
        shipped = address is not None and not ray.is_initialized()
        if not ray.is_initialized():
            stack.enter_context(_embedded(workers) if address is None else _joined(address, gather))
        yield shipped


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.update(before)
        for name in values.keys() - before.keys():
            os.environ.pop(name, None)


def copy_package(folder: Path) -> str:
    """Copy pie_dist without caches, or the .gitignore files by which Ray would drop some of it."""
    ignore = shutil.ignore_patterns("__pycache__", ".*")
    return str(shutil.copytree(PACKAGE, folder / PACKAGE.name, ignore=ignore))


def users_home() -> str:
    """Tune and MLflow cannot be imported without a home, though they write nothing there."""
    try:
        return str(Path.home())
    except RuntimeError:
        return os.devnull


def folder_for_sockets() -> str:
    """A folder for temporary files whose path is short enough for Ray's sockets, as a scheduler's seldom is."""
    if os.name == "nt":  # There Ray uses TCP.
        return tempfile.gettempdir()
    for folder in filter(None, (os.environ.get("RAY_TMPDIR"), tempfile.gettempdir(), "/tmp")):
        path = Path(folder).absolute()
        if len(bytes(path)) <= MAX_TEMPORARY_PATH_BYTES and os.access(path, os.W_OK):
            return str(path)
    raise InputError(
        f"Ray's sockets need a folder whose path has at most {MAX_TEMPORARY_PATH_BYTES} characters, and /tmp "
        "cannot be written. Set RAY_TMPDIR to such a folder."
    )


@contextmanager
def _embedded(workers: int | None) -> Iterator[None]:
    import ray
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    from pie_dist.cluster.workers import USER_HOME

    # The token keeps the machine's other users out of this Ray.
    local = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with janitor.scratch_folder(folder_for_sockets()) as home, environment(local):
        # Without this file in its home, a Ray head asks cloud metadata addresses where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        private = {"HOME": home, USER_HOME: users_home(), "PYTHONUSERBASE": site.getuserbase()}
        # Ray's processes would write their titles over their variables, and so over the mark.
        private |= {janitor.MARK: home, "SPT_NOENV": "1"}
        clusters_enabled, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            with environment(private | _ONE_THREAD):
                _init(address="local", num_cpus=workers, include_dashboard=False, _temp_dir=home)
            yield
        finally:
            ray.shutdown()
            ray_constants.ENABLE_RAY_CLUSTER = clusters_enabled
            AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _joined(address: str, gather: Gather | None) -> Iterator[None]:
    import ray

    with tempfile.TemporaryDirectory(prefix="pie-") as staging:
        runtime_env: dict[str, Any] = {"env_vars": _ONE_THREAD}
        if "RAY_JOB_CONFIG_JSON_ENV_VAR" not in os.environ:  # A job has brought its own code.
            runtime_env["py_modules"] = [copy_package(Path(staging))]
            if gather is not None:
                gather(Path(staging, "bundle"))
                runtime_env["working_dir"] = str(Path(staging, "bundle"))
        try:
            with chdir(staging):  # Ray puts our folder on the workers' path, ahead of the code that we send.
                _init(address=address, runtime_env=runtime_env)
        except ray.exceptions.AuthenticationError:
            raise InputError(f"Ray at {address} did not accept our token. {TOKEN_REMEDY}") from None
        except (ConnectionError, RuntimeError) as error:
            raise InputError(
                f"Cannot join Ray at {address}: {redact(str(error))}\n"
                "Run `pie sweep` on the head node, with the cluster's versions of Ray and Python."
            ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _init(**options: Any) -> None:
    import ray

    with ExitStack() as stack:
        # Ray takes SIGTERM for itself, and would answer it with a dump of the native stack.
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        ray.init(log_to_driver=False, configure_logging=False, **options)


@contextmanager
def quiet_logs(name: str = "ray") -> Iterator[None]:
    """Failures reach the user as failed rows, so Ray's own account of them is noise."""
    logger = logging.getLogger(name)
    # Some of Ray's modules set their own level, so it is the way out that we close.
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"ray(\.|$)")
            yield
    finally:
        logger.handlers, logger.propagate = before
