"""Policies and guarantees as an operator is shown them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from demur.config import Config
from demur.core.oversight import (
    CurvePoint,
    Errors,
    Look,
    ModelStanding,
    PolicyInfo,
    Promise,
    PromiseState,
    RescoringInfo,
)
from demur.core.stamps import Stamp
from demur.guarantee import trouble
from demur.guarantee.granting import promise_of
from demur.guarantee.history import History
from demur.guarantee.looks import next_look
from demur.guarantee.segment_warnings import segment_warnings
from demur.guarantee.target import Target
from demur.ledger import audits, decisions, policies, reviews
from demur.ledger.policies import StoredPolicy
from demur.ledger.rescoring import Rescoring

RECENT_DECISIONS = 1000
SEGMENTS_SHOWN = 100


def describe(
    connection: sa.Connection,
    config: Config,
    stored: Sequence[StoredPolicy],
    stamps: Mapping[str, Stamp],
    *,
    with_text: bool = True,
) -> list[PolicyInfo]:
    """`stamps` are those of the set-ups in use, where the caller knows them."""
    described: dict[int, PolicyInfo] = {}
    for model in {each.model for each in stored}:
        own = [each for each in stored if each.model == model]
        history = History.read(connection, model, config.guarantee_of(model), stamps.get(model))
        names = audits.segment_names(connection, model, {each.segment for each in own}, with_text=with_text)
        described |= {each.number: _describe(connection, each, history, names.get(each.segment)) for each in own}
    return [described[each.number] for each in stored]


def _describe(connection: sa.Connection, policy: StoredPolicy, history: History, segment: str | None) -> PolicyInfo:
    file = policy.file
    built, why_outdated = file.build(), history.why_outdated(policy)
    return PolicyInfo(
        id=policy.id,
        model=policy.model,
        segment=segment,
        state=history.state_of(policy),
        retired_because=why_outdated,
        source=policy.source,
        created_at=datetime.fromtimestamp(policy.created_at, UTC),
        method=file.method.name,
        threshold=file.threshold,
        guarantee=promise_of(built),
        forms=sorted(map(str, built.forms)),
        stricter_thresholds=file.guarantee.stricter_thresholds if file.guarantee else [],
        can_promote=policy.state != "live" and not (policy.alarmed or policy.voided or why_outdated),
        decides=policy.decides and not why_outdated,
        revision=policies.revision(connection, policy.model),
        look=history.look_behind(policy),
        traffic=history.tally(policy),
        history=policies.changes_to(connection, policy),
    )


def of_model(connection: sa.Connection, config: Config, model: str, stamp: Stamp | None = None) -> ModelStanding:
    settings = config.guarantee_of(model)
    history = History.read(connection, model, settings, stamp)
    segments = history.segments
    shown = [each for place, each in enumerate(segments) if place < SEGMENTS_SHOWN or history.deciding(each)]
    names = audits.segment_names(connection, model, segments)
    abstentions = decisions.latest_abstentions(connection, model, RECENT_DECISIONS)
    return ModelStanding(
        model=model,
        max_error=settings.max_error if settings else None,
        segment_by=settings.segment_by if settings else None,
        audit_share=config.audit_share_of(model),
        recent_decisions=len(abstentions),
        accepted_share=abstentions.count(False) / len(abstentions) if abstentions else None,
        waiting=reviews.summary(reviews.backlog(connection, model)),
        promises=[promise(history, segment, names.get(segment)) for segment in shown],
        segments=len(segments),
        warnings=list(segment_warnings(history, names)),
        rescoring=_rescoring(history.rescoring) if history.rescoring else None,
    )


def _rescoring(rescoring: Rescoring) -> RescoringInfo:
    counts = {"audits": rescoring.audits, "done": rescoring.done, "paid_calls": rescoring.paid_calls}
    if rescoring.waits:
        summary = (
            f"{rescoring.audits:,} audits from before the set-up changed can count again, with no new verdicts. "
            f"Scoring them again takes about {rescoring.paid_calls:,} paid calls, so it waits for your approval."
        )
        return RescoringInfo(state="awaiting_approval", summary=summary, **counts)
    summary = f"{rescoring.done:,} of {rescoring.audits:,} audits from before the set-up changed are scored again."
    return RescoringInfo(state="done" if rescoring.is_done else "running", summary=summary, **counts)


def promise(history: History, segment: str, name: str | None = None) -> Promise:
    policy = history.deciding(segment)
    watched = [each for each in history.watched(policy) if each.wrong is not None] if policy else []
    progress, state = _progress(history, segment), _state(history, segment, policy)
    found = Promise(
        segment=name,
        state=state,
        summary="",
        policy=policy.id if policy else None,
        threshold=policy.file.threshold if policy else None,
        guarantee=promise_of(policy.file.build()) if policy and policy.promises else None,
        watched=len(watched),
        watched_wrong=sum(bool(each.wrong) for each in watched),
        recent=_recent(history, policy) if policy else None,
        uncovered=_uncovered(history, segment, policy),
        defers_everything=state == "alarm" and history.settings is not None and history.settings.on_alarm == "defer",
        curve=_curve(history, policy, progress["looks"]),
        **progress,
    )
    return found.model_copy(update={"summary": _summary(found, history, policy)})


def _recent(history: History, policy: StoredPolicy) -> Errors | None:
    if policy.alarmed and policy.file.guarantee:
        return trouble.errors_since_they_rose(history.accepted_under(policy), policy.file.guarantee.max_error)
    return trouble.latest_errors(history.watched(policy))


def _uncovered(history: History, segment: str, policy: StoredPolicy | None) -> Errors | None:
    """Such as the answers to a form of request that the policy does not know."""
    since = policy.created_at if policy and policy.promises else 0
    drawn = (each for each in history.audits_of(segment) if each.created_at > since)
    return trouble.latest_errors([each for each in drawn if not (each.abstain or each.promised)])


def _state(history: History, segment: str, policy: StoredPolicy | None) -> PromiseState:
    if policy and policy.promises:
        return "holding"
    if policy and policy.alarmed:
        return "alarm"
    if history.settings and history.shadow(segment):
        return "awaiting_promotion"
    if policy and policy.state == "withdrawn":
        return "withdrawn"
    return "earning" if history.settings else "none"


def _progress(history: History, segment: str) -> dict[str, Any]:
    series = history.series(segment)
    drawn = history.drawn_for(series) if series else history.audits_of(segment)
    made = history.looks_of(segment, series.id) if series else []
    answered = len(audits.answered(drawn))
    next_look_at = (
        next_look(Target(series.max_error, series.delta), made[-1].audits if made else 0).audits if series else None
    )
    return {
        "audits_answered": answered,
        "audits_held_up": sum(each.wrong is not None for each in drawn) - answered,
        "audits_waiting": sum(each.wrong is None for each in drawn),
        "audits_skipped": sum(bool(each.wrong) and not each.judged for each in drawn),
        "next_look_at": next_look_at,
        "audits_needed": made[-1].audits_needed if made else next_look_at,
        "looks": made,
    }


def _curve(history: History, policy: StoredPolicy | None, made: list[Look]) -> list[CurvePoint]:
    look = history.look_behind(policy) if policy else None
    return look.curve if look else made[-1].curve if made else []


def _summary(promise: Promise, history: History, policy: StoredPolicy | None) -> str:
    seen = _seen(promise)
    shadow = history.shadow(policy.segment) if policy else None
    onward = f"{shadow.id} is certified and waits to be promoted." if shadow else _outlook(promise)
    match promise.state:
        case "holding" if promise.guarantee:
            return (
                f"With probability {100 * promise.guarantee.probability:.4g}%, at most "
                f"{100 * promise.guarantee.max_error:.4g}% of accepted answers are wrong. {seen}"
            ) + (f" {_outside(promise.uncovered)}" if promise.uncovered else "")
        case "alarm":
            seen = trouble.in_words(promise.recent) if promise.recent else "That was under another `segment_by`."
            now = trouble.what_demur_does(defers_everything=promise.defers_everything)
            return f"The promise is withdrawn, as audits showed it broken. {seen} {now} {onward}"
        case "withdrawn" if policy and policy.voided:
            return f"The promise is withdrawn, as verdicts that certified it have been changed or erased. {onward}"
        case "withdrawn":
            return f"An operator has withdrawn the promise. {onward}"
        case "awaiting_promotion":
            return "A policy is certified. Nothing is promised until it is promoted."
        case "earning":
            return f"There is no promise yet. {onward}"
        case _:
            return "Nothing is promised. Set max_error in the model's guarantee table to earn a promise."


def _seen(promise: Promise) -> str:
    if not promise.watched:
        return "No accepted answer has been audited since the promise was made."
    return f"Audits since have found {promise.watched_wrong:,} wrong in {promise.watched:,} accepted."


def _outside(uncovered: Errors) -> str:
    return f"Among answers that the promise does not cover, they found {uncovered.wrong:,} in {uncovered.judged:,}."


def _outlook(promise: Promise) -> str:
    if promise.next_look_at is None:
        return "Fit a policy on later audits, or give the model a guarantee table to earn one."
    so_far = f"{promise.audits_answered:,} audits count so far, and {promise.audits_waiting:,} wait for a reviewer."
    if promise.audits_held_up:
        so_far += f" Another {promise.audits_held_up:,} are answered, and count once the earlier ones do."
    if not promise.looks:
        return f"{so_far} It takes at least {promise.next_look_at:,}, and more unless errors are rare."
    if promise.audits_needed:
        return f"{so_far} It will take about {promise.audits_needed:,}."
    return f"{so_far} The next try is at {promise.next_look_at:,}. At the last: {promise.looks[-1].note}"


def withdrawn_policy(config: Config, connection: sa.Connection, number: int, with_text: bool) -> PolicyInfo:
    """For an event."""
    return describe(connection, config, [policies.by_number(connection, number)], {}, with_text=with_text)[0]
