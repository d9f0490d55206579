import base64
import csv
import html
import json
import re
import shlex
import tomllib

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from demur.config import load_config
from demur.core.records import by_model
from demur.fitting import tuning
from demur.fitting.metrics import measure
from demur.fitting.sample import Sample
from demur.fitting.screen import label_of
from demur.models.checker import DEFAULT_CHECKER
from demur.offline.deployment import configuration
from demur.offline.evaluation import Evaluation, Options
from demur.offline.files.records import parse_record, read_records
from demur.policies.files import read_files, read_policy
from demur.policies.mixture import Mixture
from demur.policies.policy import Policy, Stage
from demur.runtime.telemetry import Telemetry
from demur.scoring.catalogue import Catalogue
from demur.signals import registry
from tests.recordings import make_records, read_lines, write_lines
from tests.toy_signal import BrevitySignal

approx = pytest.approx


@pytest.fixture
def evaluate(demur, tmp_path):
    def run(records, *options):
        printed = demur("evaluate", write_lines(tmp_path / "records.jsonl", records), "--json", *options)
        return json.loads(printed.out, parse_constant=pytest.fail)["models"]

    return run


def scores_of(records, **options):
    return Evaluation(Sample(list(map(parse_record, records))), Options(**options)).scores


def test_the_independently_computed_figures_are_matched(reference):
    models = by_model(read_records(reference / "data" / "mmlu-records.jsonl", print))
    evaluations = {
        (model, reading): Evaluation(Sample(records), Options(("llama-2-70b",), reading=reading, alpha=0.4))
        for model, records in models.items()
        for reading in ("answer", "top")
    }
    rows = list(csv.DictReader((reference / "data" / "mmlu-expected.csv").read_text().splitlines()))
    assert len(rows) == 18 * 7
    for row in rows:
        evaluation = evaluations[row["model"], row["reading"] or "answer"]
        scores, correct = evaluation.scores[row["method"].split()[0]], evaluation.sample.correct
        assert (len(correct), correct.mean()) == (int(row["n"]), approx(float(row["accuracy"]), abs=1e-5))
        for metric in ("auc", "auc_randomized", "auroc"):
            assert measure(scores, correct, metric) == approx(float(row[metric]), abs=1e-4), row


def test_json_and_scores_agree(evaluate, tmp_path):
    summary = evaluate(make_records(), "--surrogate", "llama", "--scores", "scores.jsonl")["main"]
    lines = read_lines(tmp_path / "scores.jsonl")
    assert {
        "linguistic",
        "surrogate",
        "tiebreak",
        "mixture",
        "sc_vanilla",
        "sc_hybrid",
        "sc_mixture",
        "regression",
    } <= summary["methods"].keys()
    for name, method in summary["methods"].items():
        auroc = roc_auc_score([each["correct"] for each in lines], [each["scores"][name] for each in lines])
        assert method["intervals"]["auroc"][0] < method["auroc"] == approx(auroc)
    assert [part["n"] for part in summary["datasets"].values()] == [200, 200]
    assert [row["alpha"] for row in summary["alpha_sweep"]] == approx(np.linspace(0, 1, 11))


def test_no_fitted_score_has_seen_its_own_questions_label(monkeypatch):
    # Folds are dealt by label, so they are held still here.
    monkeypatch.setattr(Sample, "fold_numbers", lambda sample, seed: np.arange(len(sample)) % 5)
    records = make_records(40, slope=0.3, base=0) * 2  # each question twice
    scores = scores_of(records, opinions=("second",))
    for row in range(40):
        flipped = [each | {"gold": "AB"[each["gold"] == "A"]} if each is records[row] else each for each in records]
        again = scores_of(flipped, opinions=("second",))
        assert {name: each[row] for name, each in again.items()} == {name: each[row] for name, each in scores.items()}


def test_a_constant_signal_stays_at_chance_when_fitted(evaluate):
    records = [{"model": "m", "correct": each["gold"] == "A", "stated_confidence": 0.9} for each in make_records()]
    assert evaluate(records)["m"]["methods"]["stacked"]["auroc"] == approx(0.5, abs=0.02)


def test_the_papers_own_form(evaluate):
    summary = evaluate(make_records(), "--surrogate", "llama", "--in-sample", "--mean-over-datasets")["main"]
    mixture = summary["methods"]["mixture"]
    assert mixture["auc"] == approx(
        np.mean([part["methods"]["mixture"]["auc"] for part in summary["datasets"].values()])
    )
    assert mixture["auc"] == approx(max(row["auc"] for row in summary["alpha_sweep"]))
    assert (mixture["alpha_chosen"], "optimistic" in summary["notes"][0]) == ("in sample", True)


def test_the_verdict_finds_the_useful_surrogate(evaluate):
    records = [each | {"samples": []} for each in make_records(800)]
    summary = evaluate(records)["main"]
    assert (summary["verdict"]["surrogates"], summary["verdict"]["gain_interval"][0] > 0) == (["llama"], True)
    assert (
        summary["surrogates"]["llama"]["mixture"]["auroc"] > summary["surrogates"]["noise"]["mixture"]["auroc"] + 0.03
    )


def test_a_surrogate_as_a_model_in_its_own_right(evaluate):
    records = make_records()
    described = evaluate(records)["main"]["surrogates"]["llama"]
    tops = [max(each["surrogates"]["llama"].items(), key=lambda pair: pair[1]) for each in records]
    right = [letter == each["gold"] for (letter, _), each in zip(tops, records, strict=True)]
    assert described["own_answers"]["auroc"] == approx(roc_auc_score(right, [top for _, top in tops]))
    assert described["correctness_correlation"] == approx(
        np.corrcoef(right, [each["gold"] == "A" for each in records])[0, 1]
    )
    pairs = [(each["stated_confidence"], each["surrogates"]["llama"]["A"]) for each in records]
    assert described["confidence_correlation"] == approx(np.corrcoef(np.transpose(pairs))[0, 1])


@pytest.mark.parametrize(("reading", "expected"), [("top", 0.8), ("answer", 0.2)])
def test_another_models_confidence_as_the_surrogate(evaluate, tmp_path, reading, expected):
    records = [
        {"id": 1, "model": "main", "answer": "A", "gold": "A", "stated_confidence": 0.9},
        {"id": 1, "model": "other", "answer": "B", "gold": "A", "stated_confidence": 0.8},
    ]
    evaluate(records, "--model", "main", "--surrogate", "other", "--reading", reading, "--scores", "scores.jsonl")
    assert read_lines(tmp_path / "scores.jsonl")[0]["scores"]["surrogate"] == approx(expected)


@pytest.mark.parametrize(("agreeing", "vanilla", "hybrid"), [("A", 0.7, 0.35), ("D", 0, 0)])
def test_self_consistency(agreeing, vanilla, hybrid):
    samples = [
        {"answer": answer, "confidence": each}
        for answer, each in ((agreeing, 0.6), (agreeing, 0.8), ("B", 1), ("C", 1))
    ]
    scores = scores_of([{"model": "m", "answer": "A", "gold": "A", "surrogate": 0.5, "samples": samples}], alpha=0.2)
    assert [scores[name][0] for name in ("sc_vanilla", "sc_hybrid", "sc_mixture")] == approx(
        [vanilla, hybrid, 0.8 * hybrid + 0.1]
    )


@pytest.mark.parametrize(
    ("records", "note"),
    [
        ([each | {"gold": "A"} for each in make_records(50)], "Every answer is right"),
        (make_records(9), "too few"),
        (make_records(1), "Every"),
    ],
)
def test_too_little_to_go_on_is_explained(evaluate, demur, tmp_path, records, note):
    summary = evaluate(records, "--html", "report.html")["main"]
    assert (note in summary["notes"][0], summary["verdict"]) == (True, None)
    printed = demur("evaluate", "records.jsonl").out + demur("screen", "records.jsonl").out
    report = re.sub('src="[^"]*"', "", (tmp_path / "report.html").read_text())
    assert not re.search(r"\b(nan|None)\b", printed + report, re.I)


def test_missing_signals_and_labels_are_counted_not_made_up(demur, tmp_path):
    records = make_records(60)
    records[0] |= {"stated_confidence": None}
    records[1] |= {"gold": None}
    records[2] = {"model": "main", "correct": True}
    records[3] |= {"answer": None, "correct": True}
    printed = demur("evaluate", write_lines(tmp_path / "records.jsonl", records), "--json")
    methods = json.loads(printed.out)["models"]["main"]["methods"]
    assert [methods[name]["n"] for name in ("linguistic", "surrogate", "mixture")] == [57, 57, 56]
    for note in (
        "1 of 60 records left out: no label",
        "1 of 60 records left out: no signal",
        "1 records have no `answer`",
    ):
        assert note in printed.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "man"], "did you mean 'main'"),
        (["--surrogate", "lama"], "did you mean 'llama'"),
        (["--opinion", "x"], "second"),
        (["--alpha", "nan"], "0 to 1"),
        (["--scores", "records.jsonl"], "being read"),
    ],
)
def test_mistaken_options(demur, tmp_path, options, message):
    assert (
        message in demur("evaluate", write_lines(tmp_path / "records.jsonl", make_records(9)), *options, status=2).err
    )


def test_the_report_stands_alone_and_keeps_text_as_text(evaluate, tmp_path):
    name = "<script>$x^</script>"
    records = [each | {"question": f"What is {each['id']}?", "dataset": name} for each in make_records(80, model=name)]
    evaluate(records + make_records(80, model="other", seed=1), "--html", "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "<script" not in report
    assert not re.search(r'(src|href)="(?!data:|#)', report)
    parts = [
        "Verdict",
        "Coverage against",
        "Reliability",
        "α sweep",
        "Stated confidences",
        "Map of mistakes",
        "Validity screen",
        "Which surrogate",
        "Correctness correlations",
        "What to deploy",
    ]
    assert sorted(parts, key=report.index) == parts


def report_parts(path):
    """The report's text, the blocks to copy, and its first chart."""
    report = path.read_text()
    chart = base64.b64decode(re.search('base64,([^"]*)', report)[1]).decode()
    return html.unescape(report), list(map(html.unescape, re.findall("<pre>(.*?)</pre>", report, re.S))), chart


def test_the_folds_choose_alpha_by_the_rule_that_is_deployed():
    """One data set is just large enough to count alone, and its surrogate is inverted. No fold has that much of it."""
    records = [each | {"dataset": "large"} for each in make_records(1500, slope=1)]
    for each in records[:105]:
        each |= {"dataset": "barely", "surrogates": {"llama": {"A": 0.01 if each["gold"] == "A" else 0.99}}}
    sample = Sample(list(map(parse_record, records)))
    said = sample.scores("linguistic")
    mixed = tuning.mixture(sample, said, sample.scores("surrogate", ["llama"]))
    assert mixed.alpha == 0
    assert mixed.scores == approx(said)


def test_a_mixture_without_its_surrogate_gains_nothing(reference):
    records = by_model(read_records(reference / "data" / "mmlu-records.jsonl", print))["anthropic/claude-sonnet-4-5"]
    summary = Evaluation(Sample(records), Options(("mistral-7b", "yi-34b"))).summary
    mixture = summary["surrogates"]["mistral-7b"]["mixture"]
    assert mixture["alpha"] == 0
    assert mixture["auroc"] == summary["methods"]["linguistic"]["auroc"] == approx(0.782, abs=5e-4)


@pytest.mark.parametrize(("surrogate", "shown"), [("llama", True), ("noise", False)])
def test_a_gain_is_claimed_only_when_its_interval_excludes_zero(evaluate, demur, surrogate, shown):
    records = [each | {"samples": []} for each in make_records(800)]
    assert evaluate(records, "--surrogate", surrogate)["main"]["verdict"]["gain_shown"] == shown
    printed = demur("evaluate", "records.jsonl", "--surrogate", surrogate).out
    assert ("above the stated confidence" in printed) == shown


def with_inverted_noise(record):
    inverted = 0.2 if record["gold"] == "A" else 0.8
    return record | {"surrogates": record["surrogates"] | {"noise": {"A": inverted, "B": 1 - inverted}}}


@pytest.mark.parametrize("change", [dict, with_inverted_noise])
def test_the_reports_command_makes_the_policy_that_it_measured(evaluate, demur, tmp_path, change):
    name = "it's/gpt-4.1"
    summary = evaluate(list(map(change, make_records(model=name))), "--opinion", "second", "--html", "r.html")[name]
    verdict = summary["verdict"]
    assert verdict["auroc"] == summary["methods"][verdict["row"]]["auroc"]
    _, (command, setting), chart = report_parts(tmp_path / "r.html")
    assert "recommended" in chart

    demur(*shlex.split(command)[1:])
    written = tomllib.loads(setting)["models"][name]["policy"]
    policy = read_policy(tmp_path / written).build()
    (tmp_path / "demur.toml").write_text(setting)
    assert name in read_files(load_config(tmp_path / "demur.toml"))
    assert policy.method.name == verdict["method"]
    assert policy.threshold == verdict["threshold"]
    assert set(map(label_of, policy.signals)) == set(verdict["signals"])

    half = verdict["other_thresholds"][1]
    demur(*shlex.split(command)[1:], "--coverage", half["asked_coverage"])
    assert read_policy(tmp_path / written).threshold == approx(half["threshold"])
    demur("evaluate", tmp_path / "records.jsonl", "--policy", written, "--html", "r.html")
    assert f"you gave: At the threshold {half['threshold']:.4g} it accepts 50" in report_parts(tmp_path / "r.html")[0]


def test_a_surrogate_that_adds_nothing_is_not_recommended(evaluate, demur):
    records = [each | {"samples": [], "surrogates": {"noise": each["surrogates"]["noise"]}} for each in make_records()]
    assert evaluate(records)["main"]["verdict"]["signals"] == ["linguistic"]


def test_a_policy_that_accepts_nothing_fails_a_build(evaluate, demur, tmp_path):
    evaluate(make_records())
    demur("fit", "records.jsonl", "--model", "main", "--no-surrogate", "--out", "policy.json")
    unsure = {"stated_confidence": 0.01, "samples": [{"answer": "B", "confidence": 1}] * 5}
    write_lines(tmp_path / "new.jsonl", [each | unsure for each in make_records()])
    printed = demur("evaluate", "new.jsonl", "--policy", "policy.json", "--max-error", 0.1, status=3)
    assert "accepts none" in printed.err


def test_a_policy_over_its_limit_fails_a_build(evaluate, demur):
    evaluate(make_records())
    demur("fit", "records.jsonl", "--model", "main", "--coverage", 0.9, "--out", "policy.json")
    demur("evaluate", "records.jsonl", "--policy", "policy.json", "--max-error", 0.9)
    assert (
        "over --max-error"
        in demur("evaluate", "records.jsonl", "--policy", "policy.json", "--max-error", 0.01, status=3).err
    )


def test_thumbs_are_named_as_the_reason_why_nothing_is_certified(demur, tmp_path):
    records = [each | {"correct": "up" if each["gold"] == "A" else "down"} for each in make_records()]
    path = write_lines(tmp_path / "records.jsonl", records)
    printed = demur("fit", path, "--model", "main", "--max-error", 0.2, "--out", "policy.json", status=3).out
    assert "however many there are" in printed
    assert "more labels" not in printed


def test_the_reports_configuration_serves_its_policy(configure, serve, demur, tmp_path, checker):
    rows = [
        {"question": f"When does order {n} come?", "context": f"Order {n} comes in 3 days.", "correct": n % 3 > 0}
        | {"answer": f"It comes in {3 if n % 3 else 40} days.", "stated_confidence": 0.9 if n % 3 else 0.6}
        for n in range(100, 160)
    ]
    asked = write_lines(tmp_path / "log.jsonl", rows)
    demur("collect", asked, "--model", "main", "--out", "records.jsonl", "--config", configure(top=checker))
    demur("evaluate", "records.jsonl", "--surrogate", "llama", "--html", "report.html")
    _, (command, setting), _ = report_parts(tmp_path / "report.html")
    demur(*shlex.split(command)[1:])
    (tmp_path / "deployed.toml").write_text(setting)
    request = {name: value for name, value in rows[0].items() if name != "correct"}
    decision = serve(tmp_path / "deployed.toml").call("/score", request | {"model": "main"})
    assert (decision["policy"], decision["degraded"]) == (read_policy(tmp_path / "policy-main.json").name, [])


@pytest.mark.parametrize(
    ("settings", "top"),
    [
        ("retries = 1", ""),
        ('method = "sc_mixture"\nsamples = 3', ""),
        ("", '[checkers.own]\nkind = "embedded"\nlanguages = ["en", "de"]'),
    ],
)
def test_the_reports_configuration_keeps_what_shapes_the_signals(configure, tmp_path, settings, top):
    def stamp_of(path):
        return Catalogue(load_config(path), Telemetry()).stamps["main"]

    stamp = stamp_of(configure(settings, top=top))
    policy = Policy((Stage(Mixture(("llama",), 0.5, "answer", "mixture", 0)),), 0.5, stamp=stamp)
    written = configuration("main", policy, stamp, "policy.json").replace('policy = "policy.json"', "")
    (tmp_path / "deployed.toml").write_text(written.replace(f'model = "{DEFAULT_CHECKER}"', ""))  # which would load it
    assert stamp_of(tmp_path / "deployed.toml") == stamp


def test_the_reports_configuration_names_the_model_and_its_address_as_they_were():
    stamp = {"model": "gemini with extra_body 0123", "server": "openai at example.com/v1beta/openai"}
    policy = Policy((Stage(Mixture((), 0.5, "answer", "linguistic", 0)),), 0.5)
    table = tomllib.loads(configuration("main", policy, stamp, "policy.json"))["models"]["main"]
    assert (table["model"], table["base_url"]) == ("gemini", "https://example.com/v1beta/openai")


def test_the_command_reads_the_records_as_they_were_read(demur, tmp_path):
    records = [each | {"was right": each["gold"] == "A", "gold": None} for each in make_records()]
    write_lines(tmp_path / "log.jsonl", [*records, {"was right": "perhaps"}])
    printed = demur("evaluate", "log.jsonl", "--column", "correct=was right", "--skip-bad-rows").out
    assert "Wrote" in demur(*shlex.split(printed.partition("To make the policy: demur")[2])).out


def test_a_further_signal_is_measured_even_when_it_is_the_only_one(evaluate, demur, tmp_path, monkeypatch):
    monkeypatch.setitem(registry.KINDS, "brevity", BrevitySignal())
    records = [
        {
            "model": "main",
            "correct": each["gold"] == "A",
            "observations": {"brevity": {"characters": round(300 * each["surrogates"]["llama"]["B"])}},
        }
        for each in make_records()
    ]
    summary = evaluate(records, "--html", "report.html")["main"]
    assert list(summary["methods"]) == ["brevity", "stacked"]
    assert summary["verdict"]["signals"] == ["brevity"]
    report, (command, _), chart = report_parts(tmp_path / "report.html")
    assert "<th>brevity</th>" in report
    assert "brevity" in chart
    assert command in demur("evaluate", tmp_path / "records.jsonl").out
