"""An adapter's link to a simulated PLC."""

from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from inspector.plc.transports.protocols import open_link
from inspector.simulation.plc.ports import open_plc_end

OUT = (1, 0xFFFF, 0x8000, 0x7FFF, 0x1234, 0x00FF, 0xFF00, 8, 9, 10, 0, 12)
BACK = (0xFFFF, 2, 0x8000, 4, 0xABCD, 0x7FFF, 0, 8)


@contextmanager
def both_ends(target):
    order = (open_link, open_plc_end) if target.listens else (open_plc_end, open_link)
    with ExitStack() as stack:
        ends = {opener: stack.enter_context(closing(opener(target))) for opener in order}
        yield ends[open_link], ends[open_plc_end]


def assert_exchange(adapter, plc):
    adapter.write(OUT)
    plc.write(BACK)
    assert plc.read() == OUT
    assert adapter.read() == BACK


def with_options(target, options):
    return replace(target, address=f"{target.address}?{options}")
