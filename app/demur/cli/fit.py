"""`demur fit`"""

from pathlib import Path
from typing import Annotated

import typer

from demur.cli.common import (
    ColumnOption,
    OpinionShareOption,
    ReadingOption,
    RecordsArgument,
    RejectsOption,
    SkipOption,
    check_opinion_share,
    notify,
    replacing,
    taking_in,
)
from demur.core.errors import InputError, NotCertifiedError


def fit(
    records: RecordsArgument,
    model: Annotated[str, typer.Option(help="Whose records to fit.")],
    out: Annotated[Path, typer.Option(help="The policy file to write.")],
    surrogate: Annotated[list[str] | None, typer.Option(help="A surrogate to use. Default: all.")] = None,
    no_surrogate: Annotated[bool, typer.Option("--no-surrogate", help="Use none.")] = False,
    opinion: Annotated[list[str] | None, typer.Option(help="An opinion to use. Default: none.")] = None,
    opinion_share: OpinionShareOption = 1.0,
    max_error: Annotated[float | None, typer.Option(help="The share of accepted answers that may be wrong.")] = None,
    delta: Annotated[float, typer.Option(help="The chance that the promise may fail.")] = 0.05,
    coverage: Annotated[float | None, typer.Option(help="Accept this share, with no guarantee.")] = None,
    reading: ReadingOption = "answer",
    column: ColumnOption = None,
    skip_bad_rows: SkipOption = False,
    rejects: RejectsOption = None,
) -> None:
    """Fit a policy, and certify its threshold. Exits with 3, and writes nothing, if none can be certified."""
    from demur.fitting import fitting
    from demur.guarantee.attempt import Attempt
    from demur.guarantee.target import Target
    from demur.offline import fit_results
    from demur.offline.files.labels import machine_judged
    from demur.offline.files.records import read_records
    from demur.offline.selection import choose_models, readable, require_signals
    from demur.policies.document import PolicyFile

    for option, share in (("--max-error", max_error), ("--delta", delta), ("--coverage", coverage)):
        if share is not None and not (0 < share < 1 or (option, share) == ("--coverage", 1)):
            raise InputError(option, "give a share between 0 and 1, such as 0.05 for 5%")
    if max_error and coverage:
        raise InputError("--coverage", "give either this or --max-error")
    if surrogate and no_surrogate:
        raise InputError("--no-surrogate", "give either this or --surrogate")
    check_opinion_share(opinion_share, opinion)
    target = Target(max_error, delta) if max_error else None
    surrogates, opinions = tuple(dict.fromkeys(surrogate or ())), tuple(dict.fromkeys(opinion or ()))
    request = fitting.Request(surrogates, opinions, opinion_share, reading, coverage, without_surrogates=no_surrogate)

    with taking_in([records], column, skip_bad_rows, rejects, out) as intake:
        on_file = read_records(records, notify, intake)
    own = readable(choose_models(on_file, model)[model], reading, notify)
    require_signals(own, surrogates, opinions)
    fitted = fitting.fit(own, request, notify, to_certify=target is not None)
    attempt = Attempt.of(fitted, target) if target else None
    print(*fit_results.account(fitted, request, attempt, target), sep="\n")
    if warning := machine_judged(own):
        print(warning)
    if (policy := attempt.certified(target) if attempt and target else fitted.policy) is None:
        raise NotCertifiedError(f"No threshold could be certified, so {out} was not written.")
    document = PolicyFile.of(model, policy).dumps()
    with replacing(out, never_over=[records]) as file:
        file.write(document)
    print(f'Wrote {out}. To serve it, add  policy = "{out}"  to the model\'s configuration.')
