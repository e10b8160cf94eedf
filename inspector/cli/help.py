"""Help pages without Python's type names."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption


def _without_types(parameters: list[Any]) -> list[Any]:
    """Typer would put <bool> after a flag, as if it took a value, and <list[Path]> after PATH."""
    for each in parameters:
        if isinstance(each, TyperArgument) or (isinstance(each, TyperOption) and each.is_flag):
            vars(each)["display_type"] = lambda ctx: ""
    return parameters


class PlainCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))
