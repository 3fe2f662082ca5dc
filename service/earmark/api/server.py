"""Running the application under uvicorn, and stopping it without losing work."""

import asyncio
import logging
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import uvicorn
import websockets.http11
from uvicorn.protocols.http.h11_impl import H11Protocol

from earmark.api.access import check_exposure
from earmark.api.admission import Capacity
from earmark.api.app import create_app
from earmark.api.limits import MAX_QUERY_BYTES
from earmark.api.logs import configure_logging
from earmark.api.memory import keep_tidy
from earmark.api.service import Service
from earmark.api.settings import Settings

log = logging.getLogger(__name__)

# Well above the query's limit, so that a long query gets our refusal, which says what to do.
_MAX_HEAD_BYTES = 8 * MAX_QUERY_BYTES


def serve(settings: Settings) -> None:
    check_exposure(settings)
    configure_logging()
    # For the time of loading, and for uvicorn, which raises the signal again when it has stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    Server(Service.load(settings)).run()


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        settings = service.settings
        self._capacity: Capacity = service.capacity
        websockets.http11.MAX_LINE_LENGTH = _MAX_HEAD_BYTES
        config = uvicorn.Config(
            create_app(service),
            settings.host,
            settings.port,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            http=_Connection,
            h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
            timeout_keep_alive=settings.idle_seconds,
            ws="websockets-sansio",
            ws_max_size=settings.max_message_bytes,
            # Under backpressure a pong waits behind the audio, and would come too late.
            ws_ping_timeout=None,
            # Audio hardly compresses, and one read of compressed frames could fill the memory.
            ws_per_message_deflate=False,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # A thread for all that is admitted, so that no stream waits behind another's long list.
        threads = ThreadPoolExecutor(sum(self._capacity.limits.values()))
        asyncio.get_running_loop().set_default_executor(threads)
        await super().startup(sockets)
        self._tidying = asyncio.create_task(keep_tidy(self._capacity))
        host, port = self.servers[0].sockets[0].getsockname()[:2]
        log.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Drain first: uvicorn's own shutdown closes every WebSocket at once."""
        self._capacity.draining.set()
        fields = {f"{kind}s": self._capacity.in_use[kind] for kind in self._capacity.limits}
        log.info("Draining; press Ctrl+C to stop at once", extra={"fields": fields})
        while self._is_busy() and not self.force_exit:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        await super().shutdown(sockets)
        log.info("Stopped")

    def _is_busy(self) -> bool:
        # A WebSocket cut off in its closing handshake is reset, which can lose its last events.
        return self._capacity.in_use.total() > 0 or not all(
            isinstance(each, _Connection) for each in self.server_state.connections
        )


class _Connection(H11Protocol):
    """uvicorn times a connection only between requests. This one cannot stall anywhere."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            # Linux then drops a peer that has vanished or stopped reading, WebSockets included.
            transport.get_extra_info("socket").setsockopt(
                socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, self.timeout_keep_alive * 1000
            )
        self._await_request()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._await_request()

    def _await_request(self) -> None:
        if self in self.connections and (self.cycle is None or self.cycle.response_complete):
            self._unset_keepalive_if_required()
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.transport.close
            )
