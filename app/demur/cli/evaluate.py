"""`demur evaluate`"""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from demur.cli.common import (
    ColumnOption,
    JsonOption,
    ModelOption,
    OpinionShareOption,
    ReadingOption,
    RecordsArgument,
    RejectsOption,
    SkipOption,
    check_opinion_share,
    notify,
    print_json,
    print_table,
    replacing,
    taking_in,
)
from demur.core.errors import ConfigError, GateError, InputError
from demur.core.records import Record, by_model

if TYPE_CHECKING:
    from demur.offline.evaluation import Evaluation

MAX_MAPPED_QUESTIONS = 3000


def evaluate(
    records: RecordsArgument,
    model: ModelOption = None,
    surrogate: Annotated[
        list[str] | None,
        typer.Option(
            help="A surrogate, or a model whose stated confidence stands in for one. Default: all surrogates."
        ),
    ] = None,
    opinion: Annotated[list[str] | None, typer.Option(help="An opinion for the fitted methods to use.")] = None,
    opinion_share: OpinionShareOption = 1.0,
    reading: ReadingOption = "answer",
    alpha: Annotated[float | None, typer.Option(help="Use this α, in place of a fitted one.")] = None,
    in_sample: Annotated[bool, typer.Option("--in-sample", help="Pick α on the records that it is scored on.")] = False,
    mean_over_datasets: Annotated[
        bool, typer.Option("--mean-over-datasets", help="Average the data sets' figures, in place of pooling.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the folds and resamples.")] = 0,
    policy: Annotated[Path | None, typer.Option(help="Also measure this policy from `demur fit`.")] = None,
    max_error: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 3 if a greater share of what it accepts is wrong.")
    ] = None,
    as_json: JsonOption = False,
    html: Annotated[Path | None, typer.Option(help="Write a report here.")] = None,
    questions: Annotated[
        list[Path] | None, typer.Option(help="Questions' text for the report, if the records lack it.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(help="Write each record's confidences here.")] = None,
    column: ColumnOption = None,
    skip_bad_rows: SkipOption = False,
    rejects: RejectsOption = None,
) -> None:
    """Measure how well each method tells right answers from wrong ones."""
    from demur.fitting.sample import Sample
    from demur.offline.evaluation import Evaluation, Options
    from demur.offline.files.labels import machine_judged
    from demur.offline.files.records import read_records
    from demur.offline.selection import labelled_by_model, with_sources
    from demur.policies.files import read_policy

    if alpha is not None and (in_sample or not 0 <= alpha <= 1):
        raise InputError("--alpha", "give a number from 0 to 1, and no --in-sample with it")
    if max_error is not None and policy is None:
        raise InputError("--max-error", "it is a limit for a policy: name one with --policy")
    check_opinion_share(opinion_share, opinion)
    surrogates, opinions = tuple(dict.fromkeys(surrogate or ())), tuple(dict.fromkeys(opinion or ()))
    options = Options(surrogates, opinions, reading, alpha, in_sample, mean_over_datasets, seed, opinion_share)
    served = None
    if policy:
        file = read_policy(policy)
        model, served = model or file.model, file.build()
    with taking_in([records], column, skip_bad_rows, rejects) as intake:
        on_file = read_records(records, notify, intake)
    if warning := machine_judged(on_file):
        notify(warning)
    everything = with_sources(on_file, surrogates, opinions, reading)
    strictest = "answer" if served and served.method.reading == "answer" else reading
    labelled = labelled_by_model(everything, model, strictest, notify, keep_bare=served is not None)
    evaluations = {name: Evaluation(Sample(own), options, served) for name, own in labelled.items()}
    source = [str(records), *(f"--column={each}" for each in column or ())]
    if intake.skips_bad_rows:
        source.append("--skip-bad-rows")
    commands = _fit_commands(source, on_file, evaluations)
    if as_json:
        print_json({"models": {name: each.summary for name, each in evaluations.items()}})
    else:
        for name, each in evaluations.items():
            _print_summary(name, each.summary, commands.get(name), by_dataset=len(evaluations) == 1)
    inputs = [records, policy, *(questions or ())]
    if scores:
        with replacing(scores, never_over=inputs) as output:
            output.writelines(_score_lines(evaluations))
    if html:
        report = _report(evaluations, commands, questions or [])
        with replacing(html, never_over=inputs) as output:
            output.write(report)
    if max_error is not None:
        _require_within(max_error, evaluations)


def _require_within(max_error: float, evaluations: Mapping[str, "Evaluation"]) -> None:
    from demur.offline.wording import wrong

    for name, each in evaluations.items():
        outcome = each.summary["methods"]["policy"]
        if outcome["error"] is None:
            raise GateError(f"{name}: the policy accepts none of these answers, so they show nothing of its error.")
        if outcome["error"] > max_error:
            raise GateError(f"{name}: {wrong(outcome)} of the accepted answers are wrong, which is over --max-error.")


def _fit_commands(source: list[str], on_file: list[Record], evaluations: Mapping[str, "Evaluation"]) -> dict[str, str]:
    """For each model whose verdict is worth deploying, and can be."""
    from demur.fitting.sample import Sample
    from demur.offline.wording import beats_chance, fit_command

    own_records, commands = by_model(on_file), {}
    for model, evaluation in evaluations.items():
        if not beats_chance(evaluation.summary["verdict"]):
            continue
        if lacking := set(evaluation.options.surrogates) - set(Sample(own_records[model]).surrogates):
            notify(
                f"{model}: there is no policy to fit, as {', '.join(sorted(lacking))} is not a surrogate of its own."
            )
        elif evaluation.recommendation:
            commands[model] = fit_command(source, model, evaluation.recommendation.request)
    return commands


def _print_summary(model: str, summary: dict[str, Any], command: str | None, *, by_dataset: bool) -> None:
    from demur.offline.wording import HEADINGS, acceptance, figure, method_label, recommendation

    def figures(method: dict[str, Any]) -> list[str]:
        return [figure(method[metric], method["intervals"][metric]) for metric in HEADINGS]

    print(f"{model}: {summary['n']} answers, {summary['accuracy']:.1%} right ({summary['averaging']}; 95% intervals)")
    print(*(f"  {line}" for line in (recommendation(summary), *summary["notes"])), "", sep="\n")
    print_table(
        ["method", "n", *HEADINGS.values()],
        ([method_label(name, each), each["n"], *figures(each)] for name, each in summary["methods"].items()),
    )
    if policy := summary["methods"].get("policy"):
        print(f"\n  The policy that you gave: {acceptance(policy)}")
    if sweep := summary["alpha_sweep"]:
        print()
        print_table(
            ["α", *(f"{row['alpha']:g}" for row in sweep)], [["AUC, in sample", *(figure(row["auc"]) for row in sweep)]]
        )
    if summary["surrogates"]:
        print()
        print_table(
            ["surrogate", "mixture AUROC", "own accuracy", "own AUROC", "r, correctness", "r, confidence"],
            (
                [
                    name,
                    figure((each["mixture"] or {}).get("auroc")),
                    *(figure((each["own_answers"] or {}).get(key)) for key in ("accuracy", "auroc")),
                    figure(each["correctness_correlation"]),
                    figure(each["confidence_correlation"]),
                ]
                for name, each in summary["surrogates"].items()
            ),
        )
    if len(summary["datasets"]) > 1 and by_dataset:
        print()
        print_table(
            ["AUROC by data set", "n", "accuracy", *summary["methods"]],
            (
                [name, part["n"], figure(part["accuracy"])]
                + [figure(part["methods"].get(method, {}).get("auroc")) for method in summary["methods"]]
                for name, part in summary["datasets"].items()
            ),
        )
    elif len(summary["datasets"]) > 1:
        print(f"\n  --model or --json shows its {len(summary['datasets'])} data sets.")
    if command:
        print(f"\n  To make the policy: {command}")
    print()


def _score_lines(evaluations: Mapping[str, "Evaluation"]) -> Iterator[str]:
    for model, evaluation in evaluations.items():
        columns = {name: each.tolist() for name, each in evaluation.methods.items()}
        for row, record in enumerate(evaluation.sample.records):
            scores = {name: column[row] for name, column in columns.items() if not math.isnan(column[row])}
            yield json.dumps({"id": record.id, "model": model, "correct": record.correct, "scores": scores}) + "\n"


def _report(evaluations: Mapping[str, "Evaluation"], commands: Mapping[str, str], question_files: list[Path]) -> str:
    from demur.models.embedded import require_extra
    from demur.offline import report
    from demur.offline.files.publishers import shuffled
    from demur.offline.files.questions import read_questions

    on_file = {item.id: item.task.question for path in question_files for item in read_questions(path, notify)}
    records = [record for each in evaluations.values() for record in each.sample.records]
    texts = {record.id: text for record in records if (text := record.question or on_file.get(record.id))}
    embeddings = {}
    note = "The map of mistakes needs the questions' text: add --questions."
    if texts:
        try:
            require_extra("The map of mistakes")
            from demur.models.embedded.sentences import embed

            embeddings = embed({each: texts[each] for each in shuffled(texts, 0)[:MAX_MAPPED_QUESTIONS]})
            note = f"The map of mistakes shows {len(embeddings)} of {len(texts)} questions."
        except (ConfigError, OSError) as error:
            notify(note := f"There is no map of mistakes. {error}")
    return report.render(evaluations, embeddings, [note], commands)
