"""Figures and recommendations in words, for the terminal and the report alike."""

import re
import shlex
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from demur.fitting.fitting import Request

HEADINGS = {"auc": "AUC", "auc_randomized": "AUC, randomized", "auroc": "AUROC", "ece": "ECE"}


def figure(value: float | None, interval: tuple[float | None, float | None] | None = None) -> str:
    if value is None:
        return "–"
    # Resamples that all agree, as a few answers' do, prove no certainty.
    if interval is None or interval[0] is None or interval[0] == interval[1]:
        return _short(value, 3)
    return f"{_short(value, 3)} ({', '.join(_short(bound or 0.0, 2) for bound in interval)})"


def method_label(name: str, method: dict[str, Any]) -> str:
    return f"{name}, α {method['alpha']:g} ({method['alpha_chosen']})" if "alpha" in method else name


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def recommendation(summary: dict[str, Any]) -> str:
    if (best := summary["verdict"]) is None:
        return "These records can't show which method is best."
    choice = f"the {best['method']} method, on {', '.join(best['signals'])}"
    if best["alpha"] is not None:
        choice += f", at α = {best['alpha']:g}"
    auroc = f"AUROC {figure(best['auroc'], best['auroc_interval'])}"
    if not beats_chance(best):
        return f"Deploy nothing yet: the choice would be {choice}, and its {auroc} is not shown to beat chance."
    sentences = [f"Use {choice}: {auroc}.", _gain(best), acceptance(best)]
    return " ".join(filter(None, sentences))


def beats_chance(verdict: dict[str, Any] | None) -> bool:
    return bool(verdict and verdict["auroc_interval"] and verdict["auroc_interval"][0] > 0.5)


def acceptance(outcome: dict[str, Any]) -> str:
    errors = "" if outcome["error"] is None else f", and {wrong(outcome)} of those are wrong"
    return f"At the threshold {outcome['threshold']:.4g} it accepts {accepted(outcome)} of answers{errors}."


def accepted(outcome: dict[str, Any]) -> str:
    return f"{percent(outcome['coverage'])} ({outcome['accepted']:,} of {outcome['answers']:,})"


def wrong(outcome: dict[str, Any]) -> str:
    return f"{percent(outcome['error'])} ({outcome['wrong']:,} of {outcome['accepted']:,})"


def policy_name(model: str) -> str:
    safe = re.sub(r"[^\w.]+", "-", model)
    return f"policy-{safe}.json"


def fit_command(source: list[str], model: str, options: "Request") -> str:
    """The command that makes the recommended policy. `source` is the records' path, and how to read them."""
    words = ["demur", "fit", *source, "--model", model, "--out", policy_name(model)]
    for surrogate in options.surrogates:
        words += ["--surrogate", surrogate]
    if options.without_surrogates:
        words += ["--no-surrogate"]
    for opinion in options.opinions:
        words += ["--opinion", opinion]
    if options.opinion_share < 1:
        words += ["--opinion-share", str(options.opinion_share)]
    if options.reading != "answer":
        words += ["--reading", options.reading]
    return shlex.join(words)


def _gain(verdict: dict[str, Any]) -> str:
    if verdict["gain"] is None:
        return ""
    difference = figure(verdict["gain"], verdict["gain_interval"])
    if verdict["gain_shown"]:
        return f"That is {difference} above the stated confidence."
    if verdict["gain_interval"] and verdict["gain_interval"][1] < 0:
        return f"The stated confidence alone ranks answers better: the difference is {difference}."
    return f"It is not shown to rank answers better than the stated confidence alone: the difference is {difference}."


def _short(value: float, places: int) -> str:
    return f"{value:z.{places}f}".replace("0.", ".", abs(round(value, places)) < 1)
