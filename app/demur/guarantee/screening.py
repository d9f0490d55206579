"""Which judges the audits show to be of no use. The default policies then do without them."""

from collections.abc import Sequence

import numpy as np

from demur.core.evidence import SignalName
from demur.core.records import Record
from demur.fitting.sample import Sample
from demur.fitting.screen import fault_of
from demur.fitting.split import one_of_each
from demur.signals.formats import signal_set
from demur.signals.opinion import OPINION

# The screen gives no tier to a judge that passes everything, as two of its cells stay empty.
_BLIND_SHARE = 0.95
_FEWEST_WRONG = 30


def failing_judges(audits: Sequence[Record]) -> frozenset[SignalName]:
    sample = Sample([each for each in one_of_each(audits) if each.form and each.form.kind == "free_text"])
    judges = signal_set(linguistic=True, surrogates=sample.surrogates, opinions=sample.signals.sources(OPINION.name))
    return frozenset(name for name in judges if _fails(sample, name))


def _fails(sample: Sample, judge: SignalName) -> bool:
    supports = sample.confidences(judge)
    present = ~np.isnan(supports)
    on_wrong = supports[present & ~sample.correct]
    if len(on_wrong) < _FEWEST_WRONG:
        return False
    return bool(np.mean(on_wrong >= 0.5) >= _BLIND_SHARE or fault_of(supports[present], sample.correct[present]))
