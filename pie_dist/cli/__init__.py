"""The `pie` command. Each subcommand imports what it needs when it runs, so that help is quick.

The exit status is 0 on success, 2 for bad input, and 1 when fits failed or the system did.
"""

import atexit
import errno
import gc
import io
import signal
import sys
import traceback
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from pie_dist.cli import ids, infer, jobs, simulate, sweep
from pie_dist.cluster.secrets import redact
from pie_dist.errors import InputError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # A usage error repeats the stray argument, which may be an address with its password.
            if isinstance(message := vars(error).get("message"), str):
                vars(error)["message"] = redact(message)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Learn players' payoffs from what they did, and compare the methods that do so.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (sweep.sweep, sweep.report, sweep.ui, jobs.submit, simulate.simulate, infer.infer, ids.ids):
    app.command()(command)
app.add_typer(jobs.app, name="jobs")


def main() -> None:
    atexit.register(gc.freeze)  # Collecting the libraries' objects at exit takes up to a second.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal cannot show must not end a command.
        sys.stdout.reconfigure(errors="replace")
    # Being told to stop unwinds like Ctrl-C, which leaves no process behind.
    for name in ("SIGTERM", "SIGHUP"):
        if (stop := getattr(signal, name, None)) and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="pie")
    except InputError as error:
        _fail(str(error), 2)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            remedy = "Free some space and run the same command again; what was stored is kept."
            _fail(f"The disk is full. {remedy}", 1)
        if error.filename is None:
            sys.exit(redact(traceback.format_exc()))
        _fail(f"{error.filename}: {error.strerror}.", 2)
    except Exception:
        sys.exit(redact(traceback.format_exc()))


def _fail(message: str, status: int) -> NoReturn:
    print(f"Error: {redact(message)}", file=sys.stderr)
    sys.exit(status)
