"""Small requests of support bots, extractors and agents, beside a judge that is sure of everything."""

from pathlib import Path

from bench import judge_data
from tests.doubles.judge import sure_of_everything


def test_the_checker_gets_nearly_all_of_its_cases_right(start, checker, chat):
    gateway, chat.reply = start('method = "linguistic"', top=checker), sure_of_everything()
    cases = list(judge_data.cases(Path(judge_data.CHECKER_CASES[0]), "checker"))
    decided = [
        (each.correct, not gateway.call("/score", each.request | {"model": "main"})["abstain"]) for each in cases
    ]
    assert decided.count((True, False)) <= 10
    assert decided.count((False, True)) <= 8
    assert len(decided) == 260
