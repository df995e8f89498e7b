"""One module for each verb: its first line is the help, and it has a `command` or a Typer `app`."""
