"""The α and thresholds used when the operator sets none. They are uncertified: see docs/measurements.md."""

import re

from demur.core.methods import Reading

ALPHA = 0.2
EMBEDDED_ALPHA = 0.1
# When the embedded model is the main model too, its stated confidence is no better than its surrogate.
EMBEDDED_MAIN_ALPHA = 0.5
OPINION_WEIGHT = 0.5
CONSISTENCY_WEIGHT = 0.5
WEIGHT_BESIDE_GROUNDING = 0.25
THRESHOLD = 0.8
SURROGATE_THRESHOLD = 0.5
# A judgement has two outcomes, so a surrogate that knows nothing already gives it about a half.
JUDGEMENT_THRESHOLD = 0.85
SURROGATE_JUDGEMENT_THRESHOLD = 0.7

# From "Llamas Know What GPTs Don't Show", whose surrogate was Llama-2-70B with the `top` reading.
_PAPER_SURROGATE = re.compile(r"(?:^|/)llama-2-70b(?:-hf)?$", re.IGNORECASE)
_GPT_4 = r"gpt-4(?:-0314|-0613)?"
_PAPER_ALPHAS = {_GPT_4: 0.4, r"gpt-3\.?5-turbo(?:-0301|-0613)?": 0.6, r"claude-v?1\.3": 0.6}
_PAPER_SAMPLED_ALPHAS = {_GPT_4: 0.3}


def paper_alpha(main_model: str, surrogate_model: str, reading: Reading, *, sampled: bool = False) -> float | None:
    """The paper's α, only where its main model, surrogate and reading are all the ones in use."""
    if reading != "top" or not _PAPER_SURROGATE.search(surrogate_model):
        return None
    alphas = _PAPER_SAMPLED_ALPHAS if sampled else _PAPER_ALPHAS
    return next((alpha for name, alpha in alphas.items() if re.fullmatch(name, main_model)), None)
