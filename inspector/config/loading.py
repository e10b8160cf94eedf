"""The settings from their file."""

import hashlib
import os
import re
from pathlib import Path

from inspector.config.settings import Settings
from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import read_toml, validate


def load_settings(config: Path | None, records: Path | None = None) -> Settings:
    """The settings in this file, or the defaults, with every path made absolute."""
    values = (read_toml(config, Settings) if config else Settings()).model_dump()
    home = config.absolute().parent if config else Path.cwd()
    places = [("line", "recipe"), ("publish", "keys"), ("records", "folder")]
    places += [("cameras", "pfs"), ("cameras", "calibration")]
    places += [("console", "certificate"), ("console", "recipes"), ("line", "recipes")]
    places += [("bottom", "recipe"), ("bottom", "pfs"), ("bottom", "calibration")]
    entries = [(values[section], key) for section, key in places]
    for numbered in values["recipes"], values["bottom"]["recipes"]:
        entries += [(numbered, number) for number in numbered]
    for table, key in entries:
        if table[key]:
            table[key] = str(home / Path(table[key]).expanduser())
    values["records"]["folder"] = str(
        records.absolute() if records else values["records"]["folder"] or _default_records(config)
    )
    settings = validate(values, Settings, str(config))
    folders = {Path(re.sub("@[0-9]+$", "", each)).resolve() for each in settings.named_recipes}
    if len({folder.name for folder in folders}) < len(folders):
        raise InputError(
            f"{config}: two recipes' folders have the same name, so their verdicts could not be "
            "told apart. Rename one."
        )
    return settings


def _default_records(config: Path | None) -> Path:
    """Not beside the file, which may be read-only; and no two lines may share a journal."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    if config is None:
        return state / "panel-inspector" / "default"
    digest = hashlib.sha256(bytes(config.resolve())).hexdigest()[:8]
    return state / "panel-inspector" / f"{config.stem}-{digest}"
