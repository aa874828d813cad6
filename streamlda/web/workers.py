"""Several processes on one socket. They are forks, and so share the model's memory.

Each new model gets new workers. The old ones pass their open connections on, between two
requests, so that no client sees the change or goes on hearing from the old model.
"""

import asyncio
import gc
import logging
import multiprocessing
import os
import signal
import socket
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess

import uvicorn

from streamlda.web.connection import Connection

log = logging.getLogger(__name__)

LEAVING_SECONDS = 5.0  # for a request that is under way
SETTLING_SECONDS = 0.02  # for a connection that was just accepted to be set up
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class Workers:
    def __init__(self, count: int, listener: socket.socket, config: uvicorn.Config) -> None:
        self._count, self._listener, self._config = count, listener, config
        self._handover = socket.socketpair()
        self._processes: list[BaseProcess] = []
        for end in self._handover:
            end.setblocking(False)

    def tend(self, renew: bool) -> None:
        """Replace those who have died, or with `renew`, all of them."""
        leaving = [each for each in self._processes if renew or not each.is_alive()]
        for process in leaving:
            if not renew:
                log.warning(f"A worker ended with status {process.exitcode}, and is replaced.")
            process.terminate()
        while len(self._processes) < self._count + len(leaving):
            self._start()
        self._reap(leaving)

    def close(self) -> None:
        for process in self._processes:
            process.terminate()
        self._reap(self._processes.copy())
        for end in self._handover:
            end.close()

    def _start(self) -> None:
        worker = _Worker(self._config, *self._handover)
        process = multiprocessing.get_context("fork").Process(
            target=worker.work, args=(self._listener,), daemon=True
        )
        # Until the child has dropped this process's handlers.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            process.start()
            self._processes.append(process)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def _reap(self, processes: list[BaseProcess]) -> None:
        for process in processes:
            process.join(2 * LEAVING_SECONDS)
            process.kill()
            process.join()
            self._processes.remove(process)


class _Worker(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, outbox: socket.socket, inbox: socket.socket) -> None:
        super().__init__(config)
        self._outbox, self._inbox, self._parent = outbox, inbox, os.getpid()

    def work(self, listener: socket.socket) -> None:
        gc.freeze()  # a collection would write to, and so copy, the pages of the model's objects
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        self.run([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        asyncio.get_running_loop().add_reader(self._inbox, self._take_over)

    async def on_tick(self, counter: int) -> bool:
        # An orphan would never hear of an erasure.
        return await super().on_tick(counter) or os.getppid() != self._parent

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for source in self._inbox, *(sockets or []):
            asyncio.get_running_loop().remove_reader(source)
        await asyncio.sleep(SETTLING_SECONDS)
        deadline = time.monotonic() + LEAVING_SECONDS
        while self.server_state.connections and time.monotonic() < deadline:
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection) and connection.is_idle:
                    self._pass_on(connection.transport)
            await asyncio.sleep(0.001)
        await super().shutdown(sockets)

    def _pass_on(self, transport: asyncio.Transport) -> None:
        with suppress(BlockingIOError):
            socket.send_fds(self._outbox, [b"."], [transport.get_extra_info("socket").fileno()])
            transport.abort()  # closes only this process's hold on it

    def _take_over(self) -> None:
        with suppress(BlockingIOError):  # another worker was quicker
            for number in socket.recv_fds(self._inbox, 1, 1)[1]:
                task = asyncio.create_task(self._adopt(socket.socket(fileno=number)))
                self.server_state.tasks.add(task)
                task.add_done_callback(self.server_state.tasks.discard)

    async def _adopt(self, client: socket.socket) -> None:
        await asyncio.get_running_loop().connect_accepted_socket(
            lambda: Connection(self.config, self.server_state, self.lifespan.state), client
        )
