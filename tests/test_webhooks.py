"""What Standard Webhooks asks of a sender whose receiver refuses."""

import base64
import time
from contextlib import aclosing, closing
from email.utils import formatdate

import pytest
import sqlalchemy as sa

from demur.config import load_config
from demur.ledger import deliveries, events, schema
from demur.ledger.asynchronous import Ledger
from demur.ledger.database import Database
from demur.runtime.waits import retry_after_s
from demur_workers.delivery import Courier
from demur_workers.destinations import open_destination
from tests.doubles.webhook import SECRET, WebhookDouble
from tests.servers import serving

DAY_S = 86_400


class Outbox:
    """A gateway that defers, and a courier that takes one step at a time."""

    def __init__(self, config, gateway, receiver, ledger, destination):
        self.config, self.gateway, self.receiver, self.ledger = config, gateway, receiver, ledger
        self.new_courier = lambda: Courier(ledger, "hook", config, destination)
        self.deliver = self.new_courier().deliver_due

    def defer(self):
        return self.gateway.score(threshold=1)["id"]

    async def wait_s(self):
        """Until the one delivery is next due, or None if it is dead."""
        row = await self.ledger.read(lambda connection: connection.execute(sa.select(schema.deliveries)).one())
        return None if row.dead else row.due_at - time.time()

    async def skip_the_wait(self):
        await self.ledger.write(lambda connection: connection.execute(sa.update(schema.deliveries).values(due_at=0)))


@pytest.fixture
async def outbox(configure, serve, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    receiver = WebhookDouble()
    with serving(receiver) as receiver.url:
        hook = f'[destinations.hook]\nkind = "webhook"\nurl = "{receiver.url}"\nsecret_env = "HOOK_SECRET"'
        path = configure(f'destinations = ["hook"]\n{hook}')
        config, gateway = load_config(path), serve(path)
        with closing(Ledger(Database(config))) as ledger:
            async with aclosing(open_destination(config, "hook")) as destination:
                yield Outbox(config, gateway, receiver, ledger, destination)


@pytest.mark.parametrize(("asked", "waited_s"), [("600", 600), ("99999999999", DAY_S)])
async def test_retry_after_holds_back_that_event_and_the_next(outbox, asked, waited_s):
    outbox.receiver.fail(503, {}, headers={"Retry-After": asked})
    outbox.defer()
    await outbox.deliver()
    assert await outbox.wait_s() == pytest.approx(waited_s, abs=60)
    outbox.defer()
    await outbox.deliver()
    assert len(outbox.receiver.requests) == 1


@pytest.mark.parametrize(("status", "sent"), [(429, 1), (502, 1), (500, 2), (307, 2)])
async def test_only_a_busy_receiver_is_spared_the_next_event(outbox, monkeypatch, status, sent):
    monkeypatch.setattr("demur_workers.delivery.BUSY_PAUSE_S", 600)
    monkeypatch.setattr("demur_workers.delivery.random.uniform", lambda *_: 600)
    outbox.receiver.fail(status, {}, headers={"Location": outbox.receiver.url})
    for _ in range(2):
        outbox.defer()
        await outbox.deliver()
    assert len(outbox.receiver.requests) == sent


async def test_a_410_disables_the_destination_until_a_replay(database, outbox):
    outbox.receiver.fail(410, {})
    first = outbox.defer()
    await outbox.deliver()
    second = outbox.defer()
    await outbox.new_courier().deliver_due()  # another worker, or this one after a restart
    assert len(outbox.receiver.requests) == 1
    assert [row.id for row in await outbox.ledger.read(deliveries.dead)] == [first, second]

    await outbox.ledger.write(events.replay, second, outbox.config.destinations_of)
    third = outbox.defer()
    await outbox.deliver()
    assert {event["data"]["id"] for event in outbox.receiver.received} == {second, third}


async def test_retries_go_on_for_days(outbox):
    outbox.receiver.fail(500, {}, times=99)
    outbox.defer()
    waits = []
    while await outbox.deliver() and (wait_s := await outbox.wait_s()) is not None:
        waits.append(wait_s)
        await outbox.skip_the_wait()
    assert len(outbox.receiver.requests) == 20
    assert 2.5 * DAY_S < sum(waits) < 4 * DAY_S


@pytest.mark.parametrize(("size", "warns"), [(16, True), (23, True), (24, False)])
async def test_a_short_secret_is_warned_of(configure, monkeypatch, caplog, size, warns):
    monkeypatch.setenv("HOOK_SECRET", "whsec_" + base64.b64encode(b"x" * size).decode())
    config = configure('[destinations.hook]\nkind = "webhook"\nurl = "http://127.0.0.1"\nsecret_env = "HOOK_SECRET"')
    await open_destination(load_config(config), "hook").aclose()
    assert ("destinations.hook.secret_env" in caplog.text) == warns


def test_retry_after_may_be_a_date():
    assert retry_after_s({"retry-after": formatdate(time.time() + 600, usegmt=True)}) == pytest.approx(600, abs=60)


@pytest.mark.parametrize("hint", ["", "soon", "nan", "inf", "25:61", "Sun, 06 Nov 99999999999 08:49:37 GMT"])
def test_a_retry_after_that_makes_no_sense_is_ignored(hint):
    assert retry_after_s({"retry-after": hint}) is None
