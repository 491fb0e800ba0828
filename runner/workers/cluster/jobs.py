"""Ray's job server, with time limits and plain errors. No script runs in a process that uses it."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from runner.errors import RunnerError
from runner.workers.cluster.quoting import one_line
from runner.workers.cluster.waiting import within

STOP_SECONDS = 15
"""What a cancelled job has for saving its work, before it is killed."""
_ANSWER_SECONDS, _UPLOAD_SECONDS = 5, 600
_ADDRESS_VARIABLES = "RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"
_FORM = "http://HEAD:8265"
_TITLE = "runner_job"
"""The key in a job's metadata that marks it as ours."""


class JobState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class DetachedJob(NamedTuple):
    id: str
    title: str
    state: JobState
    began: float
    ended: float | None
    exit_status: int | None
    message: str
    """In Ray's words."""
    node: str | None
    """The id of the node that runs it, once it has started."""

    @property
    def has_ended(self) -> bool:
        return self.state not in (JobState.PENDING, JobState.RUNNING)

    @property
    def log(self) -> str:
        return f"job-driver-{self.id}.log"


class JobServer:
    def __init__(self, address: str | None) -> None:
        self._url = _url_of(address)
        if not all(map(find_spec, ["ray", "aiohttp"])):
            raise RunnerError("detached jobs need runner's extra: pip install '.[cluster]'")
        for name in _ADDRESS_VARIABLES:  # Ray would let them override the address that it is given.
            os.environ.pop(name, None)
        from ray.job_submission import JobSubmissionClient

        logging.disable()
        with self._explained():
            self._client: Any = within(_ANSWER_SECONDS, lambda: JobSubmissionClient(self._url))

    def start(self, job: str, title: str, module: str, archive: str, needs: list[str]) -> None:
        """Run `module` on the head, in a copy of the zip file, with pip's `needs` installed."""
        stopping = {"RAY_JOB_STOP_SIGNAL": "SIGINT", "RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS)}
        environment = {"working_dir": archive, "env_vars": stopping}
        with self._explained(_UPLOAD_SECONDS):
            within(
                _UPLOAD_SECONDS,
                lambda: self._client.submit_job(
                    submission_id=job,
                    entrypoint=f"exec python -m {module}",
                    runtime_env={**environment, "pip": needs} if needs else environment,
                    metadata={_TITLE: title},
                ),
            )

    def jobs(self) -> list[DetachedJob]:
        """Oldest first."""
        with self._explained():
            listed = within(_ANSWER_SECONDS, self._client.list_jobs)
        ours = [_job_of(details) for details in listed if _TITLE in (details.metadata or {})]
        return sorted(ours, key=lambda job: job.began)

    def job(self, name: str) -> DetachedJob:
        for job in self.jobs():
            if job.id == name:
                return job
        raise RunnerError(f"there is no job {name!r} at {self._url}: `runner status` lists them")

    def stop(self, job: DetachedJob) -> None:
        with self._explained():
            within(_ANSWER_SECONDS, lambda: self._client.stop_job(job.id))

    def read(self, job: DetachedJob, file: str, *, follow: bool = False) -> Iterator[bytes]:
        """A file among the logs of the job's node. The client's methods can read only UTF-8."""
        import requests

        with self._explained():
            answer = requests.get(
                f"{self._url}/api/v0/logs/{'stream' if follow else 'file'}",
                headers=self._client._headers,
                params={"node_id": job.node, "filename": file, "lines": -1},
                stream=True,
                timeout=(_ANSWER_SECONDS, None if follow else _ANSWER_SECONDS),
            )
            with answer:
                if not answer.ok:
                    raise RuntimeError(answer.text)
                yield from answer.iter_content(None)

    @contextmanager
    def _explained(self, seconds: float = _ANSWER_SECONDS) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        server = f"Ray's job server at {self._url}"
        advice = "; it listens on the head's dashboard port, 8265 by default"
        try:
            yield
        except AuthenticationError:
            raise RunnerError(
                f"the token is missing or wrong for {server}: "
                "set RAY_AUTH_TOKEN and RAY_AUTH_MODE as they are on the head"
            ) from None
        except TimeoutError:
            raise RunnerError(f"no answer from {server} in {seconds} seconds{advice}") from None
        except ConnectionError:
            raise RunnerError(f"cannot reach {server}{advice}") from None
        except Exception as error:  # Ray's client passes on those of several libraries.
            raise RunnerError(f"a request to {server} failed: {one_line(str(error))}") from None


def _url_of(address: str | None) -> str:
    address = address or next(filter(None, map(os.environ.get, _ADDRESS_VARIABLES)), None)
    if not address:
        raise RunnerError(f"name Ray's job server: --cluster {_FORM}, or {_ADDRESS_VARIABLES[0]}")
    has_scheme = "://" in address
    with suppress(ValueError):
        parts = urlsplit(address if has_scheme else f"http://{address}")
        if parts.scheme in ("http", "https") and parts.hostname and (parts.port or has_scheme):
            return parts.geturl().rstrip("/")
    raise RunnerError(f"{address!r} is not the address of a job server, such as {_FORM}")


def _job_of(details: Any) -> DetachedJob:
    name = details.status.name
    return DetachedJob(
        details.submission_id,
        details.metadata[_TITLE],
        JobState.CANCELLED if name == "STOPPED" else JobState[name],
        details.start_time / 1000,
        details.end_time and details.end_time / 1000,
        details.driver_exit_code,
        details.message or "",
        details.driver_node_id,
    )
