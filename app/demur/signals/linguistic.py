"""What the main model says of an answer: its stated confidence and, as a judge, its view of each part."""

from collections.abc import Mapping

from demur.core.failures import Failure
from demur.signals.base import Prior, Query, Setup, Signal
from demur.signals.judge.asking import StatedConfidence, judge, state_confidence
from demur.signals.judge.prompt import judge_fingerprint


class LinguisticSignal(Signal[StatedConfidence]):
    name = "linguistic"
    observation = StatedConfidence
    priors = {"linguistic": Prior(0.5, 0.2)}
    asks = "main model"

    async def observe(self, query: Query) -> StatedConfidence | Failure:
        main = query.setup.require_main()
        ask = judge if main.judges(query.task) else state_confidence
        return await ask(main, query.case, query.setup.instructions)

    def stamp(self, source: str, setup: Setup) -> Mapping[str, str]:
        return {"linguistic as judge": judge_fingerprint(setup.instructions, setup.require_main().style)}


LINGUISTIC = LinguisticSignal()
