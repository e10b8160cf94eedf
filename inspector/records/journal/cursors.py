"""How far each named client has got, and what it did with each verdict."""

from inspector.protocol.messages import time_now
from inspector.protocol.requests import Acknowledge
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import InputError

_MOST_CLIENTS = 100


class Cursors:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def position(self, name: str | None) -> int:
        """The last board that this client is done with. A new one starts with this boot."""
        start = self._journal.first_board_id - 1
        if name is None:
            return start
        if (key := f"place:{name}") not in self._journal.notes:
            if sum(each.startswith("place:") for each in self._journal.notes) >= _MOST_CLIENTS:
                raise InputError(f"the journal knows {_MOST_CLIENTS} clients. Reuse a name.")
            self._journal.note(key, str(start))
        return int(self._journal.notes[key])

    def offered(self, name: str | None) -> Acknowledge | None:
        offer = self._journal.notes.get(f"offer:{name}")
        return Acknowledge.model_validate_json(offer) if name and offer else None

    def record(self, told: Acknowledge) -> None:
        position = self.position(told.name)
        delivery = (
            "INSERT INTO deliveries VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET outcome = excluded.outcome, time = excluded.time WHERE outcome != 'taken'",
            (told.board_id, told.name, told.outcome, time_now()),
        )
        if told.outcome == "offered":
            self._journal.note(f"offer:{told.name}", told.model_dump_json(), delivery)
        else:
            self._journal.note(f"place:{told.name}", str(max(position, told.board_id)), delivery)

    def expire(self, name: str, last: int) -> None:
        """Record every verdict up to this one as expired, unless the client has had it."""
        if (position := self.position(name)) < last:
            deliveries = (
                "INSERT OR IGNORE INTO deliveries SELECT board_id, ?, 'expired', ? FROM boards "
                "WHERE board_id > ? AND board_id <= ?",
                (name, time_now(), position, last),
            )
            self._journal.note(f"place:{name}", str(last), deliveries)
