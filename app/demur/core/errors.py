"""Errors, named by who must act.

DemurError
├── InputError              the caller: change the request or the file
│   └── PromptTooLongError
├── NotFoundError           the caller: there is no such thing
├── ConflictError           the caller: it clashes with something done, or under way
├── ConfigError             the operator: change the configuration or the installation
├── UpstreamError           one call to a model failed; scoring turns it into a failed signal
├── UnavailableError        there is nothing to decide on; try again later
├── NotCertifiedError       the records support no policy: label more, or ask for less
└── ServiceError            raised by demur.client: the service refused, or could not be reached
"""

from collections.abc import Sequence

from demur.core.failures import Cause, Failure


class DemurError(Exception):
    """The base of every error that Demur raises on purpose."""


class InputError(DemurError):
    def __init__(self, field: str, message: str, more: Sequence[tuple[str, str]] = ()) -> None:
        self.faults = [(field, message), *more]
        super().__init__("; ".join(f"{field}: {message}" for field, message in self.faults))


class PromptTooLongError(InputError):
    def __init__(self, model: str, evidence: str) -> None:
        super().__init__(
            "question",
            f"the prompt is too long for {model} ({evidence}). Demur never cuts a prompt: "
            "shorten the question, context, options or answer",
        )


class NotFoundError(DemurError):
    pass


class ConflictError(DemurError):
    def __init__(self, message: str, *, retry_after_s: int | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class ConfigError(DemurError):
    pass


class UpstreamError(DemurError):
    def __init__(
        self, cause: Cause, detail: str, *, transient: bool = False, retry_after_s: float | None = None
    ) -> None:
        super().__init__(detail)
        self.cause = cause
        self.transient = transient
        self.retry_after_s = retry_after_s


class UnavailableError(DemurError):
    def __init__(self, message: str, failures: Sequence[Failure] = (), *, reason: str = "signal_unavailable") -> None:
        super().__init__(" ".join([message, *(f"[{each.signal}: {each.detail}]" for each in failures)]))
        self.failures = tuple(failures)
        self.reason = reason


class NotCertifiedError(DemurError):
    pass


class GateError(DemurError):
    """Answers fall short of what a build asks of them."""
