"""Errors that are meant for people: each message names the cause and the remedy."""


class InputError(Exception):
    """A file, setting or argument cannot be used. Commands exit with status 2."""


class LineError(Exception):
    """The line cannot start or go on. Commands exit with status 1."""
