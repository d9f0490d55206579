import asyncio

import pytest

from demur import AsyncClient, Client, Decision, Problem, ScoreRequest, ServiceError
from tests.conftest import GASES
from tests.servers import free_port


def test_client(gateway):
    with Client(str(gateway.base_url)) as demur:
        decision = demur.score(**GASES, answer="C", model="main")
        results = demur.score_batch([ScoreRequest(**GASES, answer="C"), {"question": ""}])
        with pytest.raises(ServiceError, match="options are") as raised:
            demur.score(**GASES, answer="Z")
    assert (decision.confidence, decision.signals.linguistic) == (pytest.approx(0.82), 0.9)
    assert [type(each) for each in results] == [Decision, Problem]
    assert raised.value.problem.errors[0].field == "answer"


async def test_async_client(gateway):
    async with AsyncClient(str(gateway.base_url)) as demur:
        decision = await demur.score(**GASES, model="main")
        (result,) = await demur.score_batch([{**GASES, "answer": "A"}])
    assert (decision.answer, decision.abstain, result.abstain) == ("C", False, True)


@pytest.mark.parametrize("message", ["demur serve", "not in Demur's form"])
def test_no_service_at_the_address(chat, message):
    url = f"http://127.0.0.1:{free_port()}" if message == "demur serve" else chat.url
    with Client(url) as demur, pytest.raises(ServiceError, match=message):
        demur.score("Why?")


async def test_the_async_client_raises_its_own_error_for_any_broken_connection():
    async def babble(reader, writer):
        await reader.read(1)
        writer.write(b"not HTTP\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(babble, "127.0.0.1") as server:
        for port in (server.sockets[0].getsockname()[1], free_port()):
            async with AsyncClient(f"http://127.0.0.1:{port}") as demur:
                with pytest.raises(ServiceError, match="No reply"):
                    await demur.score("Why?")
