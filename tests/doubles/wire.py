import asyncio
import random
import threading
from contextlib import suppress

from tests.servers import free_port


class Wire:
    """A TCP relay to a loopback port, which can be made to act as a server that is dead, hung or talking rubbish."""

    def __init__(self, target_port):
        self.port, self.state = free_port(), "well"
        self._target_port, self._loop, self._writers = target_port, asyncio.new_event_loop(), set()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._server = None
        self.become("well")
        return self

    def __exit__(self, *_):
        self.become("killed")
        self._loop.call_soon_threadsafe(self._loop.stop)

    def become(self, state):
        asyncio.run_coroutine_threadsafe(self._become(state), self._loop).result()

    async def _become(self, state):
        self.state = state
        if state == "killed":
            if self._server:
                self._server.close()
            self._server = None
            for writer in self._writers:
                writer.transport.abort()
            await asyncio.sleep(0.1)
        elif self._server is None:
            self._server = await asyncio.start_server(self._relay, "127.0.0.1", self.port)

    async def _relay(self, reader, writer):
        try:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target_port)
        except OSError:
            writer.close()
            return
        self._writers |= {writer, far_writer}
        await asyncio.gather(
            self._pump(reader, far_writer, garbles=False), self._pump(far_reader, writer, garbles=True)
        )
        self._writers -= {writer, far_writer}

    async def _pump(self, reader, writer, garbles):
        with suppress(OSError):
            while data := await reader.read(2**16):
                while self.state == "hung":  # noqa: ASYNC110 - set from another thread
                    await asyncio.sleep(0.02)
                writer.write(random.randbytes(len(data)) + b"\r\n" if garbles and self.state == "rubbish" else data)
        writer.close()
