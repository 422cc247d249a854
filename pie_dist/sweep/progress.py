"""What a long command shows: a bar on a terminal, and otherwise a line now and then."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

READY = "Ray and MLflow are ready."
"""`pie submit` waits for a job to say this."""
_LINE_SECONDS = 15
_FAILURES_SHOWN = 5
"""Of each message. The results hold them all."""


class Stage:
    def __init__(self, bar: Progress, name: str, done: int, total: int) -> None:
        self._bar = bar
        self._id = bar.add_task(name, completed=done, total=total, failed=0)
        self._failures = Counter[str]()

    def advance(self, count: int) -> None:
        self._bar.advance(self._id, count)

    def fail(self, what: str, message: str) -> None:
        self._failures[message] += 1
        self._bar.update(self._id, failed=self._failures.total())
        if self._failures[message] <= _FAILURES_SHOWN and len(self._failures) <= 10 * _FAILURES_SHOWN:
            self._bar.console.print(f"failed: {what}: {message}", style="red")

    def print_line(self) -> None:
        task = self._bar.tasks[0]
        left = f", {task.time_remaining:.0f} s left" if task.time_remaining else ""
        counts = f"{task.completed:,.0f}/{task.total:,.0f}, {self._failures.total():,} failed"
        self._bar.console.print(f"{task.description}: {counts}{left}")

    @contextmanager
    def printing_lines(self) -> Iterator[None]:
        """A line now and then, even while one piece of work takes long, and one at the end."""
        finished = threading.Event()

        def print_until_finished() -> None:
            while not finished.wait(_LINE_SECONDS):
                self.print_line()

        threading.Thread(target=print_until_finished, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
        self.print_line()


class Display:
    """Writes to standard error. Users' labels are never read as markup."""

    def __init__(self, quiet: bool) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
        )

    def say(self, text: str) -> None:
        self._console.print(text)

    def waiting(self, text: str) -> AbstractContextManager[object]:
        return self._console.status(text)

    @contextmanager
    def stage(self, name: str, done: int, total: int) -> Iterator[Stage]:
        failed, left = "{task.fields[failed]} failed", TimeRemainingColumn(elapsed_when_finished=True)
        columns = "{task.description}", BarColumn(), MofNCompleteColumn(), failed, left
        on_terminal = self._console.is_terminal
        with Progress(*columns, console=self._console, refresh_per_second=4, disable=not on_terminal) as bar:
            stage = Stage(bar, name, done, total)
            with nullcontext() if on_terminal else stage.printing_lines():
                yield stage
