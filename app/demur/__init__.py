"""Demur tells an application how far to trust a language model's answer.

The names exported here are the public Python interface. Everything else may change.
"""

from demur.client import AsyncClient, Client, ServiceError
from demur.core.decision import Decision
from demur.core.errors import DemurError
from demur.core.requests import ScoreRequest
from demur.core.responses import Problem, StoredDecision

__all__ = [
    "AsyncClient",
    "Client",
    "Decision",
    "DemurError",
    "Problem",
    "ScoreRequest",
    "ServiceError",
    "StoredDecision",
]
