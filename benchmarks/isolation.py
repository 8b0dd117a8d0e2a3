"""Running one measurement in a process of its own, which can be stopped at a time limit."""

import multiprocessing
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

_SECONDS_TO_EXIT = 5  # for a process that has answered to release its locks and files


class TimeLimitError(Exception):
    """A measurement passed its time limit, and was stopped."""


def run_isolated(
    function: Callable[..., Any], *arguments: Any, seconds: float | None = None
) -> Any:
    """Return what a function returns in a fresh process, or raise what it raises there.

    Raises:
        TimeLimitError: It took longer than `seconds`.
        ChildProcessError: The process died, as it does when memory runs out.
    """
    # A spawned process would inherit this one's peak memory; one forked from a small server won't.
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        if not receiver.poll(seconds):
            raise TimeLimitError
        result, error = receiver.recv()
        process.join(_SECONDS_TO_EXIT)
    except EOFError:
        raise ChildProcessError("A measurement's process died. Did memory run out?") from None
    finally:
        process.kill()
        process.join()
        receiver.close()
    if error:
        raise error
    return result


def _answer(sender: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        sender.send((function(*arguments), None))
    except Exception as error:  # noqa: BLE001 - the parent raises it again
        error.add_note(traceback.format_exc())
        sender.send((None, error))
