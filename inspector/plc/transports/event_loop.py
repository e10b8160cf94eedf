"""An asyncio loop in a thread, for the libraries that need one."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from inspector.plc.transports.roles import GOODBYE_S


class LoopThread:
    def __init__(self, name: str) -> None:
        self._loop = asyncio.new_event_loop()
        # Requests abandoned on a broken link would each be logged as never retrieved.
        self._loop.set_exception_handler(lambda loop, context: None)
        self._thread = threading.Thread(target=self._loop.run_forever, name=name, daemon=True)
        self._thread.start()

    @property
    def closed(self) -> bool:
        return self._loop.is_closed()

    def run[T](self, work: Coroutine[Any, Any, T], timeout_s: float | None = None) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result(timeout_s)
        except TimeoutError as error:
            if future.done():
                raise
            raise ConnectionError(f"no answer within {timeout_s} s") from error
        finally:
            future.cancel()

    def close(self) -> None:
        if not self.closed:
            self.run(_end_other_tasks())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()


async def _end_other_tasks() -> None:
    await asyncio.sleep(0)  # closed transports release their sockets on the loop's next turn
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=GOODBYE_S)
