"""How the service starts its other processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any


def start_process(main: Callable[..., None], *arguments: object) -> tuple[BaseProcess, Connection]:
    """Runs `main` with these arguments and then a pipe, whose other end is returned.

    Where it can, it forks from a process that has the libraries loaded, so that all share their memory.
    """
    context: Any = multiprocessing.get_context("spawn")
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["sitewatch.service.preload"])
    ours, theirs = context.Pipe()
    process = context.Process(target=_without_signals, args=[main, *arguments, theirs])
    with theirs:
        process.start()
    return process, ours


def end_process(process: BaseProcess, pipe: Connection) -> None:
    process.kill()
    process.join()
    pipe.close()


def listen(pipe: Connection, take: Callable[[Any], None]) -> None:
    """Passes on what the service sends. If the service is killed, this process ends at once, and writes no more."""
    with suppress(EOFError, OSError):
        while True:
            take(pipe.recv())
    os._exit(1)


def _without_signals(main: Callable[..., None], *arguments: object) -> None:
    """Ctrl+C and a stop reach the service too, which ends its processes in order."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    main(*arguments)
