"""Numbers as people type them into a form, in any country."""

import re

_GROUP_SPACE = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}\b)")
_GROUP_MARK = re.compile(r"(?<=\d)(\.(?=(\d{3}\.)*\d{3},)|,(?=(\d{3},)*\d{3}\.))")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
_MOST_LETTERS = 30


def typed_number(text: str) -> float:
    """An int if it is whole. Raises ValueError with the cause and the remedy."""
    text = text.strip().replace("\u2212", "-")
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise ValueError(
            f"{text} can be read in two ways. Type {text.replace(',', '')} or "
            f"{text.replace(',', '.').rstrip('0').rstrip('.')}."
        )
    plain = _GROUP_MARK.sub("", _GROUP_SPACE.sub("", text)).replace(",", ".")
    if len(plain) > _MOST_LETTERS or not _NUMBER.fullmatch(plain):
        raise ValueError(f"{text[:_MOST_LETTERS]!r} is not a number. Type it like 2.5 or 2,5.")
    number = float(plain)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
