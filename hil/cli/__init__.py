"""The `hil` command. Nothing heavy is imported until a command runs."""

import importlib
import pkgutil
import signal
import sys
import traceback

from hil.errors import HilError


def main() -> None:
    import typer

    from hil.cli import commands

    # A shell starts a background job with SIGINT ignored, and a run must stop when it is told to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A name or a unit that the terminal cannot show must not cost the verdict.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app = typer.Typer(
        help="Does this navigation agent keep its promises, on this rig, under these faults?",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    # A callback keeps the commands as subcommands however few there are.
    app.callback()(lambda: None)
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=found.name)
        else:
            app.command(found.name)(command)
    try:
        app(prog_name="hil")
    except HilError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except Exception:
        traceback.print_exc()
        print("This is a bug in hil, not in your scenario or agent.", file=sys.stderr)
        sys.exit(HilError.exit_status)
