"""A cluster seen from outside, through Ray's Jobs API."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

import requests

from pie_dist.cluster.connection import (
    ANSWER_SECONDS,
    QUIET_RAY,
    TOKEN_REMEDY,
    copy_package,
    environment,
    quiet_logs,
)
from pie_dist.cluster.owners import person_of, this_person
from pie_dist.cluster.secrets import redact, web_address
from pie_dist.errors import InputError, suggest

if TYPE_CHECKING:
    from ray.job_submission import JobDetails, JobSubmissionClient

MAX_UPLOAD_BYTES = 99 * 2**20
"""The Jobs API refuses a request of more than 100 MiB."""
_SWEEP, _OWNER = "pie_sweep", "pie_owner"
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Job:
    id: str
    sweep: str
    owner: str
    status: str
    started: datetime
    exit_code: int | None
    node_id: str | None
    message: str

    @property
    def mine(self) -> bool:
        return person_of(self.owner) == this_person()

    @property
    def ended(self) -> bool:
        return self.status in ("SUCCEEDED", "FAILED", "STOPPED")


class Cluster:
    def __init__(self, address: str, client: "JobSubmissionClient", headers: Mapping[str, str]) -> None:
        self.address, self._client, self._headers = address, client, headers

    def submit(
        self,
        job_id: str,
        command: str,
        folder: Path | None = None,
        variables: Mapping[str, str] = {},
        sweep: str = "",
        owner: str = "",
    ) -> None:
        """Run a shell command on the head node, in a copy of `folder`, with this very pie_dist."""
        with TemporaryDirectory(prefix="pie-") as staging:
            runtime_env = {"py_modules": [copy_package(Path(staging))], "env_vars": dict(variables)}
            self._client.submit_job(
                entrypoint=command,
                submission_id=job_id,
                runtime_env=runtime_env | ({} if folder is None else {"working_dir": str(folder)}),
                metadata={_SWEEP: sweep, _OWNER: owner} if sweep else {},
            )

    def sweeps(self) -> list[Job]:
        """The jobs that are sweeps, oldest first."""
        jobs = map(_job, self._client.list_jobs())
        return sorted((job for job in jobs if job.sweep), key=lambda job: job.started)

    def find(self, id_or_name: str) -> Job:
        """A job by its id; or by a sweep's name, the latest of one's own, or of the only person to use it."""
        jobs = self.sweeps()
        if named := [job for job in jobs if id_or_name in (job.id, job.sweep)]:
            named = [job for job in named if job.mine] or named
            if len({person_of(job.owner) for job in named}) > 1:
                raise InputError(
                    f"Several people have a sweep '{id_or_name}'. Give a job's id from `pie jobs list`."
                )
            return named[-1]
        known = [name for job in jobs for name in (job.sweep, job.id)]
        raise InputError(f"{self.address} has no job or sweep '{id_or_name}'. {suggest(id_or_name, known)}")

    def job(self, job_id: str) -> Job:
        return _job(self._client.get_job_info(job_id))

    def logs(self, job_id: str) -> str:
        """What the job printed, without Ray's account of setting it up."""
        text = self._client.get_job_logs(job_id)
        return redact(text.partition("Running entrypoint for job")[2].partition("\n")[2])

    def follow(self, job_id: str) -> Iterator[str]:
        """Each line that the job prints, until it ends."""
        shown, ended = 0, False
        while not ended:
            ended = self.job(job_id).ended
            lines = self.logs(job_id).split("\n")[:-1]
            yield from lines[shown:]
            shown = max(shown, len(lines))
            time.sleep(0 if ended else _POLL_SECONDS)

    def stop(self, job_id: str) -> Job:
        self._client.stop_job(job_id)
        while not (job := self.job(job_id)).ended:
            time.sleep(_POLL_SECONDS)
        return job

    def download(self, job_id: str, name: str, into: BinaryIO) -> None:
        """A file in the log folder of a job's node, which is the only folder that Ray serves."""
        query = {"node_id": self.job(job_id).node_id, "filename": name, "lines": "-1", "timeout": "3600"}
        with requests.get(
            f"{self.address}/api/v0/logs/file", query, headers=self._headers, stream=True, timeout=60
        ) as response:
            response.raise_for_status()
            into.writelines(response.iter_content(2**20))


@contextmanager
def cluster_at(address: str | None) -> Iterator[Cluster]:
    """The cluster, once it has answered, accepted our token, and shown a version that we can use."""
    address = address or os.environ.get("RAY_API_SERVER_ADDRESS") or os.environ.get("RAY_ADDRESS") or ""
    if (dashboard := web_address(address)) is None:
        raise InputError(
            "Give the cluster's dashboard as --address http://HEAD:8265, or set RAY_ADDRESS to it."
        )
    address = dashboard.url
    # Ray's client lets its variables overrule its argument.
    with environment(QUIET_RAY | {"RAY_API_SERVER_ADDRESS": address}):
        from ray.job_submission import JobSubmissionClient

        with quiet_logs():
            headers = _check(address)
            try:
                yield Cluster(address, JobSubmissionClient(address), headers)
            except requests.RequestException as error:
                raise InputError(
                    f"Lost touch with Ray at {address} ({type(error).__name__}). Its jobs go on without us; "
                    "see `pie jobs list`."
                ) from None


def _check(address: str) -> dict[str, str]:
    import ray
    from ray._private.authentication.http_token_authentication import get_auth_headers_if_auth_enabled

    try:
        headers = get_auth_headers_if_auth_enabled({})
        answer = requests.get(f"{address}/api/version", headers=headers, timeout=ANSWER_SECONDS)
        if answer.status_code in (401, 403):
            raise InputError(f"Ray at {address} refused us: the token is missing or wrong. {TOKEN_REMEDY}")
        theirs = answer.json()["ray_version"]
    except ray.exceptions.AuthenticationError:
        raise InputError(f"There is no token for Ray at {address}. {TOKEN_REMEDY}") from None
    except (requests.RequestException, KeyError) as error:
        raise InputError(
            f"Ray's dashboard does not answer at {address} ({type(error).__name__}). Check that the head is up, "
            "and that this is its dashboard's port, usually 8265."
        ) from None
    if theirs.split(".")[:2] != ray.__version__.split(".")[:2]:
        raise InputError(
            f"The cluster runs Ray {theirs}, and this pie_dist needs {ray.__version__}. "
            "Install this pie_dist on its nodes, and start it again."
        )
    return dict(headers)


def _job(details: "JobDetails") -> Job:
    return Job(
        id=details.submission_id or "",
        sweep=(details.metadata or {}).get(_SWEEP, "") if details.submission_id else "",
        owner=(details.metadata or {}).get(_OWNER, ""),
        status=str(details.status),
        started=datetime.fromtimestamp((details.start_time or 0) / 1000),
        exit_code=details.driver_exit_code,
        node_id=details.driver_node_id,
        message=redact(details.message or ""),
    )
