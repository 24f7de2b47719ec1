"""What every command that judges does with its results."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from rich.console import Console

from hil import files
from hil.errors import HilError
from hil.report import terminal
from hil.report.as_json import as_line
from hil.report.junit import as_junit
from hil.report.section import Section
from hil.report.tape import Taper
from hil.report.text import printable
from hil.runner.loop import Watcher
from hil.runner.run import INTERRUPTED
from hil.verdict.result import Result


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keeps whatever an agent prints, from native code too, out of the JSON."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


class Reporter:
    def __init__(self, json: bool, out: Path | None, junit: Path | None) -> None:
        self.json, self.out, self.junit = json, out, junit
        self.results: list[Result] = []
        # Further parts of the report, such as curves.
        self.sections: list[Section] = []
        if out:
            files.claim_folder(out)
        # A cancelled CI job then stops the rig and keeps its results, as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    def watchers(self) -> list[Watcher]:
        """For each run, so that the report can play its scans."""
        return [Taper()] if self.out else []

    def judge(self, work: Callable[[], Result], placeholder: Result) -> None:
        """Report the result of `work` or, if it cannot start, `placeholder` with the reason."""
        try:
            with stdout_to_stderr():
                result = work()
        except HilError as error:
            result = placeholder
            result.error, result.error_status = str(error), error.exit_status
        self.results.append(result)
        if self.json:
            print(as_line(result), flush=True)
        elif result.contracts:
            terminal.show(result, Console(highlight=False))
        if result.error and (self.json or not result.contracts):
            print(printable(result.error), file=sys.stderr)
        # After each scenario, so that a later kill loses none of them.
        self._save()
        if result.error_status == INTERRUPTED:
            self.exit()

    def _save(self) -> None:
        if self.junit:
            files.write(self.junit, as_junit(self.results))
        if self.out:
            from hil.report import folder

            folder.keep(self.out, self.results, self.sections, kept=len(self.results) - 1)

    def exit(self) -> NoReturn:
        if self.out:
            from hil.report import folder

            folder.publish(self.out, self.results, self.sections)
            if not self.json:
                print(f"report: {self.out / folder.PAGE}")
        sys.exit(max(result.exit_status for result in self.results))
