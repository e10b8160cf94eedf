"""The command that checks a line before it runs."""

from inspector.cli.commands.options import Config, Json


def doctor(config: Config = None, json: Json = False) -> None:
    """Check cameras, trigger, network, memory, disk, recipe and time budget.

    Stop the service first. With an encoder on Line1, keep the belt moving.
    """
    from inspector.cli.doctor import run_doctor

    run_doctor(config, json)
