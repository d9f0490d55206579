"""Figures and recommendations in words, for the terminal and the report alike."""

from typing import Any

HEADINGS = {"auc": "AUC", "auc_randomized": "AUC, randomized", "auroc": "AUROC", "ece": "ECE"}


def figure(value: float | None, interval: tuple[float | None, float | None] | None = None) -> str:
    if value is None:
        return "–"
    if interval is None or interval[0] is None:
        return _short(value, 3)
    return f"{_short(value, 3)} ({', '.join(_short(bound or 0.0, 2) for bound in interval)})"


def method_label(name: str, method: dict[str, Any]) -> str:
    return f"{name}, α {method['alpha']:g} ({method['alpha_chosen']})" if "alpha" in method else name


def recommendation(summary: dict[str, Any]) -> str:
    if (best := summary["verdict"]) is None:
        return "These records can't show which method is best."
    choice = f"the {best['method']} method"
    if best["method"] == "stacked":
        choice += " (`demur fit` makes it)"
    if best["surrogates"]:
        averaged = len(best["surrogates"]) > 1 and best["method"] != "stacked"
        choice += f" with {'the mean of ' * averaged}{', '.join(best['surrogates'])}"
    if best["alpha"] is not None:
        choice += f" at α = {best['alpha']:g}"
    auroc = f"AUROC {figure(best['auroc'], best['auroc_interval'])}"
    if best["auroc_interval"] is None or best["auroc_interval"][0] <= 0.5:
        return f"No method is shown to beat chance. The best is {choice}: {auroc}."
    if best["gain"] is None:
        return f"Use {choice}: {auroc}."
    gain = f"{figure(best['gain'], best['gain_interval'])} above the stated confidence"
    is_clear = best["gain_interval"] and best["gain_interval"][0] > 0
    return f"Use {choice}: {auroc}, which is {gain}{'' if is_clear else ', a gain that could be chance'}."


def _short(value: float, places: int) -> str:
    return f"{value:z.{places}f}".replace("0.", ".", abs(round(value, places)) < 1)
