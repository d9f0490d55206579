"""A whole configuration that serves a recommended policy, as far as its records tell what was behind them."""

import json
import re
from collections.abc import Iterator

from demur.config import EMBEDDED
from demur.core.methods import DEFAULT_SAMPLES
from demur.core.stamps import RETRIES, Stamp
from demur.models.checker import ENCODERS, MANY_LANGUAGES
from demur.policies.policy import Policy
from demur.signals.consistency import CONSISTENCY
from demur.signals.opinion import OPINION
from demur.signals.registry import KINDS

_USUAL_SERVERS = ("openai at api.openai.com", "anthropic at api.anthropic.com")
# A stamp leaves out a last /v1, but not the version in such a path as /v1beta/openai.
_OWN_VERSION = re.compile(r"/v\d[^/]*(?:/|$)")
_SUPPOSED_URL = "http://127.0.0.1:8000"


def configuration(model: str, policy: Policy, stamp: Stamp, file_name: str) -> str:
    surrogates = dict.fromkeys(name.source for name in policy.signals if KINDS[name.kind].asks == "surrogate")
    opinions = policy.signals.sources(OPINION.name)
    tables = [[*_model(model, stamp.get("model"), stamp.get("server")), _line("policy", file_name)]]
    tables[0] += _settings(policy.stamp)
    tables += (
        list(_model(each, stamp.get(f"opinion {each}"), stamp.get(f"opinion {each} server"))) for each in opinions
    )
    tables += (list(_surrogate(each, stamp)) for each in surrogates)
    if checker := stamp.get("grounding"):
        tables.append(["[checkers.embedded]", _line("kind", EMBEDDED), _line("model", checker)])
        if languages := stamp.get("grounding settings"):
            tables[-1] += _languages(checker, tuple(languages.split(", ")))
    return "\n\n".join(map("\n".join, tables))


def _settings(stamp: Stamp) -> Iterator[str]:
    """Those without which the policy would be retired."""
    if stamp.get("grounded", "auto") != "auto":
        yield _line("grounded", stamp["grounded"])
    if (retries := stamp.get(RETRIES, "0").partition(" ")[0]) != "0":
        yield f"retries = {retries}  # add its retry_with, if it had one"
    if (samples := stamp.get(CONSISTENCY.name, "").partition(" ")[0]) not in ("", str(DEFAULT_SAMPLES)):
        yield from (_line("method", "sc_mixture"), f"samples = {samples}")


def _languages(checker: str, languages: tuple[str, ...]) -> list[str]:
    is_usual = checker in ENCODERS and languages == MANY_LANGUAGES
    return [] if is_usual else [f"languages = {json.dumps(languages)}"]


def _model(name: str, model: str | None, server: str | None) -> Iterator[str]:
    model = model or name.removeprefix("openai/").removeprefix("anthropic/")
    model, has_extra_body, _ = model.partition(" with extra_body ")
    provider, _, address = (server or "").partition(" at ")
    if provider not in ("openai", "azure", "anthropic", EMBEDDED):
        provider = "anthropic" if "claude" in model.lower() else "openai"
    yield f"[models.{_quoted(name)}]"
    yield from (_line("provider", provider), _line("model", model))
    if has_extra_body:
        yield "# add its profile.extra_body, or the policy is retired"
    if address and server not in _USUAL_SERVERS:
        is_whole = provider == "azure" or _OWN_VERSION.search(address)
        yield _line("base_url", _url(address) if is_whole else f"{_url(address)}/v1")
    elif server and not address and server != EMBEDDED:
        yield f"{_line('server_id', server)}  # add its base_url"


def _surrogate(name: str, stamp: Stamp) -> Iterator[str]:
    subject = next((f"{kind} {name}" for kind in KINDS if f"{kind} {name}" in stamp), "")
    server = stamp.get(f"{subject} server", "")
    address = server.partition("vllm at ")[2]
    yield f"[surrogates.{_quoted(name)}]"
    yield from (_line("kind", EMBEDDED if server == EMBEDDED else "vllm"), _line("model", stamp.get(subject, name)))
    if address:
        yield _line("url", _url(address))
    elif server != EMBEDDED:
        yield f"{_line('url', _SUPPOSED_URL)}  # the records don't say where it is served"
        yield from [_line("server_id", server)] if server else ()


def _url(address: str) -> str:
    """A stamp has no scheme. A server with a port of its own, or a name without a dot, is taken to be a local one."""
    host = address.partition("/")[0]
    return f"{'http' if ':' in host or '.' not in host else 'https'}://{address}"


def _line(key: str, value: str) -> str:
    return f"{key} = {_quoted(value)}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
