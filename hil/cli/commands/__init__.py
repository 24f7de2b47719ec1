"""One command in each file: `command` is a function, or a Typer with subcommands."""
