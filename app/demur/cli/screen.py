"""`demur screen`"""

from typing import TYPE_CHECKING

from demur.cli.common import (
    ColumnOption,
    JsonOption,
    ModelOption,
    ReadingOption,
    RecordsArgument,
    RejectsOption,
    SkipOption,
    notify,
    print_json,
    print_table,
    taking_in,
)

if TYPE_CHECKING:
    from demur.fitting.screen import Screening


def screen(
    records: RecordsArgument,
    model: ModelOption = None,
    reading: ReadingOption = "answer",
    as_json: JsonOption = False,
    column: ColumnOption = None,
    skip_bad_rows: SkipOption = False,
    rejects: RejectsOption = None,
) -> None:
    """Say whether each confidence signal can be trusted at all."""
    from demur.fitting.screen import mean_auroc_by_tier, screen_records
    from demur.offline.files.records import read_records
    from demur.offline.selection import labelled_by_model
    from demur.offline.wording import figure

    with taking_in([records], column, skip_bad_rows, rejects) as intake:
        on_file = read_records(records, notify, intake)
    labelled = labelled_by_model(on_file, model, reading, notify)
    models = {name: screen_records(own, reading) for name, own in labelled.items()}
    tiers = mean_auroc_by_tier(models.values())
    if as_json:
        print_json({"models": models, "tiers": tiers})
        return
    for name, signals in models.items():
        print(name)
        for signal, screening in signals.items():
            _print_screening(signal, screening)
        print()
    if len(models) > 1:
        print("By tier")
        print_table(
            ["signal", "tier", "models", "mean AUROC"],
            (
                [signal, tier, group["models"], figure(group["mean_auroc"])]
                for signal, groups in tiers.items()
                for tier, group in groups.items()
            ),
        )


def _print_screening(signal: str, screening: "Screening") -> None:
    from demur.offline.wording import figure

    cells = screening.cells
    accuracies = ", ".join(f"{figure(each)} at {share}%" for share, each in screening.accuracy_at.items())
    indices = (f"{name} {figure(each.value, (each.low, each.high))}" for name, each in screening.indices.items())
    print(f"  {signal}: {screening.tier.upper()}. {screening.meaning}")
    print(f"    AUROC {figure(screening.auroc, screening.auroc_interval)}; accuracy {accuracies} coverage")
    print(f"    high: {cells.a} right, {cells.b} wrong; low: {cells.c} right, {cells.d} wrong")
    if screening.indices:
        print(f"    {'; '.join(indices)}")
