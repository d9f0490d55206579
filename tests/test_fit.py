"""`demur fit`, and serving what it writes."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from demur.core.errors import ConfigError
from demur.fitting.fitting import scores_under
from demur.fitting.metrics import measure
from demur.fitting.sample import Sample, position
from demur.fitting.split import FITTING_SHARE
from demur.offline.evaluation import Evaluation, Options
from demur.offline.files.records import parse_record
from demur.policies.files import read_policy
from tests.recordings import make_records, read_lines, write_lines

approx = pytest.approx
RECORDS = [each | {"samples": []} for each in make_records(1500)]
CERTIFY = ["--surrogate", "llama", "--max-error", 0.1]


@pytest.fixture
def fit(demur, tmp_path):
    def run(records, *options, status=0):
        path, out = write_lines(tmp_path / "records.jsonl", records), tmp_path / "policy.json"
        out.unlink(missing_ok=True)
        printed = demur("fit", path, "--model", "main", "--out", out, *options, status=status)
        run.said = printed.out + printed.err
        assert out.exists() == (status == 0)
        return json.loads(out.read_text()) if status == 0 else None

    return run


@pytest.fixture
def serve_policy(start, chat):
    return lambda more="": start(
        f'policy = "policy.json"\n{more}\n[models.second]\nprovider = "openai"\nbase_url = "{chat.url}/v1"'
    )


def on_new_traffic(tmp_path):
    sample = Sample(list(map(parse_record, make_records(4000, seed=9))))
    policy = read_policy(tmp_path / "policy.json").build()
    scores = scores_under(policy, sample.records)
    return scores, sample.correct, scores >= policy.threshold


def test_a_certified_policy_keeps_its_promise_on_new_traffic(fit, tmp_path):
    policy = fit(RECORDS, *CERTIFY)
    scores, correct, accepted = on_new_traffic(tmp_path)
    assert (policy["version"], policy["method"]["name"]) == (2, "stacked")
    assert 1 - correct[accepted].mean() <= 0.1
    assert measure(scores, correct, "ece") < 0.06
    assert int(re.search(r"accepts about (\d+)%", fit.said)[1]) == approx(100 * accepted.mean(), abs=4)
    for words in ("with probability 95%, at most 10%", "labels would", "one attempt"):
        assert words in fit.said


def test_the_certifying_labels_decide_nothing_but_the_threshold(fit):
    all_right = [each | {"gold": "A"} if position(each["id"]) >= FITTING_SHARE else each for each in RECORDS]
    one, other = fit(RECORDS, *CERTIFY), fit(all_right, *CERTIFY)
    assert (one["method"], one["threshold"] > other["threshold"]) == (other["method"], True)


def test_a_hundred_labels_fit_without_a_guarantee(fit, tmp_path):
    assert fit(RECORDS[:100], "--surrogate", "llama", "--coverage", 0.6)["guarantee"] is None
    scores, correct, accepted = on_new_traffic(tmp_path)
    assert (accepted.mean(), measure(scores, correct, "auroc") > 0.75) == (approx(0.6, abs=0.1), True)


@pytest.mark.parametrize(
    ("records", "max_error", "advice"),
    [
        (RECORDS[:200], 0.05, "more labels would probably do"),
        (RECORDS, 0.001, "unlikely to help|at least"),
        (RECORDS[:1], 0.05, "too few|at least"),
    ],
)
def test_no_certificate_no_file(fit, records, max_error, advice):
    fit(records, "--max-error", max_error, status=3)
    assert re.search(advice, fit.said)


def test_an_inverted_signal_is_left_out(fit):
    policy = fit([each | {"stated_confidence": 1 - each["surrogates"]["llama"]["A"]} for each in RECORDS], *CERTIFY)
    assert "linguistic is left out: the screen" in fit.said
    assert "linguistic" not in policy["method"].get("weights", {})


def test_a_group_that_fitting_never_saw_can_still_be_kept_out(fit):
    sure = [{"id": each["id"], "model": "main", "correct": True, "stated_confidence": 0.95} for each in RECORDS]
    unseen = [
        each | {"correct": False, "stated_confidence": 0.5} if position(each["id"]) > 0.8 else each for each in sure
    ]
    assert 0.5 < fit(unseen, "--max-error", 0.05)["threshold"] < 0.95


def test_repeated_questions_add_no_evidence(fit):
    assert fit(RECORDS * 3, *CERTIFY) == fit(RECORDS, *CERTIFY)


def test_the_files_order_does_not_choose_among_repeats(fit):
    fit([each | {"gold": gold} for gold in "AB" for each in RECORDS], *CERTIFY, status=3)


def test_a_rare_form_gets_no_guarantee(fit):
    forms = ["stated, free_text"] * 20 + ["generated, options"] * 1480
    records = [each | {"stamp": {"form": form}} for each, form in zip(RECORDS, forms, strict=True)]
    assert fit(records, *CERTIFY)["guarantee"]["forms"] == ["generated, options"]


def test_a_signal_too_inverted_for_a_tier_is_left_out(fit):
    fit([each | {"stated_confidence": 0.99 if each["gold"] == "B" else 0.6} for each in RECORDS], *CERTIFY)
    assert "linguistic is left out: the screen finds it inverted" in fit.said


def test_selected_labels_never_certify(fit):
    fit([each | {"sampling": "selected"} for each in RECORDS], *CERTIFY, status=3)
    assert "None of these labels can certify" in fit.said


def test_audits_count_up_to_the_first_unanswered(fit):
    audits = [each | {"sampling": "audit"} for each in RECORDS]
    audits[1000] |= {"audit": "pending"}
    held_back = sum(position(each["id"]) >= FITTING_SHARE for each in audits[:1000])
    assert fit(audits, *CERTIFY)["guarantee"]["labels"] == held_back
    assert "1 audits are unanswered" in fit.said


@pytest.mark.parametrize("state", ["skipped", "erased"])
def test_skipped_and_erased_audits_count_as_wrong(fit, state):
    audits = [each | {"sampling": "audit"} for each in RECORDS]
    for row in range(0, 1500, 6):
        audits[row] = (audits[row] if state == "skipped" else {"id": row, "model": "main"}) | {
            "sampling": "audit",
            "audit": state,
        }
    fit(audits, *CERTIFY, status=3)


def test_with_labels_shuffled_nothing_fitted_beats_chance():
    chance, aurocs = np.random.default_rng(0), []
    records = make_records(500)
    for _ in range(12):
        golds = chance.permutation([each["gold"] for each in records]).tolist()
        sample = Sample([parse_record(each | {"gold": gold}) for each, gold in zip(records, golds, strict=True)])
        scores = Evaluation(sample, Options(opinions=("second",))).scores
        aurocs.append([measure(scores[name], sample.correct, "auroc") for name in ("mixture", "regression", "stacked")])
    assert np.mean(aurocs, 0) == approx(0.5, abs=0.04)


def replay(chat, vllm, records):
    """Have the doubles give each record's signals for the question "#N"."""

    def record(text):
        return records[int(re.search(r"#(\d+)", text)[1])]

    def reply(body):
        asked = record(body["messages"][0]["content"])
        said = (
            asked["opinions"]["second"]
            if body["model"] == "second"
            else {"answer": "A", "confidence": asked["stated_confidence"]}
        )
        return "Answer: {answer}\nConfidence: {confidence}".format(**said)

    chat.reply, vllm.letters = reply, lambda prompt: record(prompt)["surrogates"]["llama"]


def test_the_service_decides_as_evaluate_does(fit, demur, serve_policy, chat, vllm, tmp_path):
    policy = fit(RECORDS, *CERTIFY, "--opinion", "second", "--opinion-share", 0.3)
    records = make_records(200, seed=5)
    arguments = [
        "evaluate",
        write_lines(tmp_path / "new.jsonl", records),
        "--policy",
        "policy.json",
        "--scores",
        "scores.jsonl",
        "--json",
    ]
    offline = json.loads(demur(*arguments).out)["models"]["main"]["methods"]["policy"]

    replay(chat, vllm, records)
    items = [{"question": f"#{row}", "choices": list("wxyz"), "model": "main"} for row in range(200)]
    decisions = serve_policy().post("/score/batch", json={"items": items}).json()["results"]
    assert [each["confidence"] for each in decisions] == approx(
        [each["scores"]["policy"] for each in read_lines(tmp_path / "scores.jsonl")]
    )
    accepted = [record["gold"] != "A" for record, each in zip(records, decisions, strict=True) if not each["abstain"]]
    assert (len(accepted) / 200, np.mean(accepted)) == approx((offline["coverage"], offline["error"]))
    assert sum(sent["model"] == "second" for _, sent in chat.requests) == approx(60, abs=20)
    assert decisions[0]["guarantee"] == {
        "max_error": 0.1,
        "probability": 0.95,
        "labels": policy["guarantee"]["labels"],
        "policy": policy["id"],
    }


def test_two_gateways_decide_as_one_does(fit, serve_policy, chat, vllm, postgres, redis, monkeypatch):
    fit(RECORDS, *CERTIFY, "--opinion", "second", "--opinion-share", 0.3)
    replay(chat, vllm, make_records(120, seed=6))

    def decide(gateways):
        def score(row):
            return gateways[row % len(gateways)].score(question=f"#{row}", choices=list("wxyz"))

        with ThreadPoolExecutor(8) as threads:
            return list(threads.map(score, range(120)))

    alone = [each | {"id": None} for each in decide([serve_policy()])]
    assert {each["abstain"] for each in alone} == {True, False}

    monkeypatch.setenv("DEMUR_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("DEMUR_REDIS_URL", redis.url)
    one, other = serve_policy(), serve_policy()
    shared, calls = decide([one, other]), len(chat.requests)
    from_each_others_cache = decide([other, one])
    assert [each | {"id": None} for each in shared + from_each_others_cache] == alone * 2
    assert len(chat.requests) == calls
    assert other.call(f"/decisions/{shared[0]['id']}").items() >= shared[0].items()


@pytest.fixture
def stamped(demur, configure, tmp_path):
    """RECORDS, as if `demur collect` had made them with the test configuration."""
    questions = write_lines(tmp_path / "questions.jsonl", [{"question": "?", "choices": list("wxyz")}])
    demur("collect", questions, "--model", "main", "--out", "one.jsonl", "--config", configure())
    return [each | {"stamp": read_lines(tmp_path / "one.jsonl")[0]["stamp"]} for each in RECORDS]


def test_the_guarantee_is_only_for_what_was_certified(fit, stamped, serve_policy, chat, vllm):
    fit(stamped, *CERTIFY)
    gateway = serve_policy("fallback_threshold = 0.5")
    assert gateway.score()["guarantee"]["max_error"] == 0.1
    for other in ({"threshold": 0.5}, {"answer": "C"}, {"answer": "C", "stated_confidence": 0.9}, {"choices": []}):
        assert gateway.score(**other)["guarantee"] is None
    vllm.letters = {}
    decision = gateway.score(question="Another?")
    assert (decision["guarantee"], decision["method"], decision["abstain"]) == (None, "linguistic", False)


@pytest.mark.parametrize(
    ("variable", "value", "difference"),
    [
        ("MODELS__MAIN__MODEL", "newer", "model was 'some-model' and is now 'newer'"),
        ("MODELS__MAIN__PROMPT", "words", "prompt was"),
        ("MODELS__MAIN__INSTRUCTIONS", "Be bold.", "surrogate prompt was"),
        ("SURROGATES__LLAMA__MODEL", "bigger", "surrogate llama was"),
    ],
)
def test_a_policy_for_another_set_up_is_retired(
    fit, stamped, serve_policy, chat, monkeypatch, caplog, variable, value, difference
):
    fit(stamped, *CERTIFY)
    monkeypatch.setenv(f"DEMUR_{variable}", value)
    gateway = serve_policy()
    assert difference in caplog.text
    (policy,) = gateway.call("/policies")["policies"]
    assert policy["state"] == "retired"
    assert difference in policy["retired_because"]
    chat.reply = "Answer: C\nConfidence: high" if value == "words" else chat.reply
    decision = gateway.score()
    assert decision["policy"].startswith("default-")
    assert decision["guarantee"] is None


def test_a_policy_from_imported_records_loads_with_a_warning(fit, serve_policy, caplog):
    fit(RECORDS, *CERTIFY)
    assert serve_policy().get("/models").json()["models"][0]["guarantee"]["max_error"] == 0.1
    assert "imported records" in caplog.text


@pytest.mark.parametrize(
    ("edit", "message"),
    [({"threshold": 0.1}, "edited after"), ({"version": 3}, "upgrade Demur"), ({"method": 3}, "not a policy")],
)
def test_a_changed_policy_file_is_refused(fit, serve_policy, tmp_path, edit, message):
    (tmp_path / "policy.json").write_text(json.dumps(fit(RECORDS, *CERTIFY) | edit))
    with pytest.raises(ConfigError, match=message):
        serve_policy()


def test_a_policy_that_needs_an_unconfigured_surrogate_is_refused(fit, serve_policy):
    fit([each | {"surrogates": {"big": each["surrogates"]["llama"]}} for each in RECORDS])
    with pytest.raises(ConfigError, match=r'surrogates\."big"'):
        serve_policy()


def test_a_stored_policy_of_version_1_still_decides_the_same():
    policy = read_policy(Path(__file__).with_name("stored") / "policy-1.json").build()
    assert [policy.score(parse_record(each).evidence).confidence for each in RECORDS[:3]] == approx(
        [0.7405131, 0.6542686, 0.1061182]
    )
