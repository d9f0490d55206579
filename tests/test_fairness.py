"""The arithmetic of sharing among callers, and of blaming an upstream for a late reply."""

import asyncio
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.models.silence import SilenceWatch
from demur.runtime.fairness import Brake, FairSlots, Shares, Turnstile, current_caller
from demur.runtime.threads import in_thread


@pytest.mark.parametrize(("reserved", "taken"), [(0, 100), (25, 75)])
def test_a_caller_alone_takes_all_that_is_not_reserved(reserved, taken):
    shares = Shares(100, reserved)
    while shares.has_room("loud"):
        shares.take("loud")
    assert shares.held["loud"] == taken


@given(st.lists(st.sampled_from("abc"), max_size=50))
def test_several_floods_settle_at_equal_shares_and_leave_room(head_start):
    shares = Shares(100, 25)
    for caller in head_start:
        shares.take(caller)
    for caller in "abc" * 200:  # each ends one piece of work, and tries to start two
        if shares.held[caller]:
            shares.give_back(caller)
        for _ in range(2):
            if shares.has_room(caller):
                shares.take(caller)
    assert max(shares.held.values()) - min(shares.held.values()) <= 4
    assert shares.has_room("quiet")


async def test_a_free_slot_goes_to_the_caller_who_holds_the_fewest():
    slots, served = FairSlots(2), []

    async def call(caller):
        async with slots.take(caller):
            served.append(caller)
            await asyncio.sleep(0)

    await asyncio.gather(*map(call, ["loud"] * 10 + ["quiet"]))
    assert served.index("quiet") == 2


@given(st.lists(st.tuples(st.sampled_from("ab"), st.none() | st.integers(0, 6)), max_size=12))
def test_no_slot_is_lost_whenever_calls_are_called_off(calls):
    slots = FairSlots(1)

    async def call(caller):
        async with slots.take(caller):
            await asyncio.sleep(0)

    async def run():
        tasks = [(asyncio.create_task(call(caller)), cancel_at) for caller, cancel_at in calls]
        for turn in range(50):
            await asyncio.sleep(0)
            for task, cancel_at in tasks:
                if cancel_at == turn:
                    task.cancel()
        return [task for task, _ in tasks if not task.done()]

    assert asyncio.run(run()) == []
    assert slots.has_room("a")


@pytest.mark.parametrize(("is_shared", "started_first"), [(True, 32), (False, 1000)])
async def test_a_quiet_caller_starts_ahead_of_a_flood(is_shared, started_first):
    turnstile, started = Turnstile(is_shared=is_shared), []

    async def work(caller):
        async with turnstile.through(caller):
            started.append(caller)
            await asyncio.sleep(0)

    await asyncio.gather(*map(work, ["earlier"] + ["loud"] * 1000 + ["quiet"]))
    assert started[: started.index("quiet")].count("loud") == started_first


def test_a_brake_holds_only_the_caller_who_is_over_the_rate():
    brake = Brake(per_second=8, longest_s=2)
    delays = [brake.delay_s("loud", now=0) for _ in range(100)]
    assert delays[:10] == [0] * 8 + [0.125, 0.25]
    assert max(delays) == 2
    assert brake.delay_s("quiet", now=0) == 0
    assert brake.delay_s("loud", now=3) == 0


@pytest.mark.parametrize(
    ("replies", "started", "blamed"),
    [
        pytest.param([], 0, True, id="never answered"),
        pytest.param([], 7, False, id="had little time"),
        pytest.param([(0, 0.1)], 5, True, id="usually quick, now silent"),
        pytest.param([(-6, 0)], 2, False, id="usually this slow"),
        pytest.param([(-6, 0)], 0, True, id="usually slow, and had all the time"),
        pytest.param([(0, end) for end in range(1, 8)], 0, False, id="working through its queue"),
        pytest.param([(start, start + 0.1) for start in range(8)], 0, True, id="answers all but this one"),
    ],
)
def test_when_a_call_with_no_reply_by_the_deadline_is_the_upstreams_fault(replies, started, blamed):
    pulse, deadline = SilenceWatch(timeout_s=10), 8
    for reply in replies:
        pulse.answered(*reply)
    assert (pulse.is_silent(started, deadline) or pulse.has_passed_over(started, deadline)) == blamed


async def test_a_caller_who_keeps_hanging_up_does_not_take_every_thread():
    may_end, started = threading.Event(), []
    current_caller.set("impatient")
    try:
        for _ in range(40):
            task = asyncio.create_task(in_thread(lambda: started.append(1) or may_end.wait()))
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
        current_caller.set("another")
        assert await in_thread(len, "ok") == 2
        assert len(started) <= 4
    finally:
        may_end.set()
