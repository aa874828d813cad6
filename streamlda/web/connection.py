"""One client's connection."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEAD_BYTES = 2**16


class Connection(HttpToolsProtocol):
    """Uvicorn's fast protocol, which on its own would keep reading headers for ever."""

    _head_bytes = 0  # read while a request's head was incomplete
    _in_head = _in_message = False

    @property
    def is_idle(self) -> bool:
        """Whether it is between two requests, so that another process could take it from here."""
        cycle, transport = self.cycle, self.transport
        answered = cycle is None or cycle.response_complete
        sent = not transport.is_closing() and not transport.get_write_buffer_size()
        return answered and sent and not self._in_message

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(bytes(data))
        if self._in_head:
            self._head_bytes += len(data)
            if self._head_bytes > MOST_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(f"The URL and headers pass {MOST_HEAD_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        self._in_head = self._in_message = True
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_head = False
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_message = False
        super().on_message_complete()
