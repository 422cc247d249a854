"""Where MLflow is, and whether it will have us. Nothing here imports MLflow, which takes seconds."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from pie_dist.cluster.connection import ANSWER_SECONDS, users_home
from pie_dist.cluster.secrets import web_address
from pie_dist.errors import InputError
from pie_dist.tracking.database import checked_schema, default_database

if TYPE_CHECKING:
    import requests

SQLITE = "sqlite:///"
QUIET_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
CREDENTIALS = _USER, _PASSWORD, _TOKEN = tuple(
    f"MLFLOW_TRACKING_{name}" for name in ("USERNAME", "PASSWORD", "TOKEN")
)


@dataclass(frozen=True)
class Tracking:
    """An MLflow server or SQLite file. `uri` holds no credentials: those are in `credentials`."""

    uri: str
    credentials: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def resolve(cls, uri: str | None, out: Path | None = None) -> "Tracking":
        """From the argument, or MLFLOW_TRACKING_URI, or else the user's own SQLite file.

        A user with no home to write in gets a file in the sweep's folder, `out`.
        """
        uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}{_own_database(out)}"
        if uri.startswith(SQLITE):
            file, mark, options = uri.removeprefix(SQLITE).partition("?")
            file = os.path.expanduser(file)  # noqa: PTH111 (Path's raises for a user with no home.)
            return cls(f"{SQLITE}{Path(file).resolve()}{mark}{options}")
        if (server := web_address(uri)) is None:
            raise InputError(
                "--tracking-uri or MLFLOW_TRACKING_URI is not a tracking URI that pie_dist can use. Give "
                "http://HOST:PORT for an MLflow server, which may sit on any database, or sqlite:///FILE."
            )
        credentials = {name: os.environ[name] for name in CREDENTIALS if name in os.environ}
        if server.user:
            credentials |= {_USER: server.user, _PASSWORD: server.password}
        return cls(server.url, credentials)

    @property
    def database(self) -> Path | None:
        """The file that MLflow would open."""
        if not self.uri.startswith(SQLITE):
            return None
        from sqlalchemy import make_url

        return Path(make_url(self.uri).database or "")

    @property
    def variables(self) -> dict[str, str]:
        """The environment in which MLflow's client finds this store, and contacts nothing else."""
        return QUIET_MLFLOW | self.credentials | {"MLFLOW_TRACKING_URI": self.uri, "HOME": users_home()}

    def check(self) -> None:
        """Refuse, within seconds, a store that could not be logged to."""
        if self.database is None:
            self._check_server()
            return
        try:
            self.database.parent.mkdir(parents=True, exist_ok=True)
            self.database.open("ab").close()
        except OSError as error:
            raise InputError(f"Cannot write MLflow's file: {error}. Give another --tracking-uri.") from None
        checked_schema(self.database)

    def _check_server(self) -> None:
        try:
            answer = self._get("api/2.0/mlflow/experiments/search?max_results=1")
            reported = self._get("version")
        except OSError as error:
            raise InputError(
                f"MLflow does not answer at {self.uri} ({type(error).__name__}). Start the server, or correct "
                "--tracking-uri or MLFLOW_TRACKING_URI. With neither, a local SQLite file is used."
            ) from None
        status, theirs = answer.status_code, reported.text.strip() if reported.ok else ""
        if status == 403 and "host" in answer.text.lower():
            raise InputError(
                f"MLflow refuses the host name in {self.uri}. Add it to the server's --allowed-hosts."
            )
        if status in (401, 403):
            raise InputError(
                f"MLflow at {self.uri} did not accept our credentials. Set {_USER} and {_PASSWORD}, or {_TOKEN}."
            )
        if status != 200:
            raise InputError(
                f"{self.uri} answers with status {status}, not as MLflow would. Check the address and port."
            )
        ours = version("mlflow")
        if theirs and theirs.partition(".")[0] != ours.partition(".")[0]:
            raise InputError(
                f"The MLflow server is version {theirs}, and our client {ours}. Upgrade the older one."
            )

    def _get(self, path: str) -> "requests.Response":
        """A request made as MLflow's client would make it."""
        import requests
        from requests.auth import HTTPBasicAuth

        given, setting = self.credentials, os.environ.get
        insecure = setting("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
        return requests.get(
            f"{self.uri}/{path}",
            auth=HTTPBasicAuth(given[_USER].encode(), given.get(_PASSWORD, "").encode())
            if _USER in given
            else None,
            headers={"Authorization": f"Bearer {given[_TOKEN]}"} if _TOKEN in given else None,
            verify=setting("MLFLOW_TRACKING_SERVER_CERT_PATH", not insecure),
            cert=setting("MLFLOW_TRACKING_CLIENT_CERT_PATH"),
            timeout=ANSWER_SECONDS,
        )


def _own_database(out: Path | None) -> Path:
    usual = default_database()
    if out is None:
        if usual is None:
            raise InputError("There is no home folder. Give the --tracking-uri that `pie sweep` printed.")
        return usual
    if usual is not None:
        with suppress(OSError):
            usual.parent.mkdir(parents=True, exist_ok=True)
            usual.open("ab").close()
            return usual
    return out / "mlflow/mlflow.db"
