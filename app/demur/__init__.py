"""Demur tells an application how far to trust a language model's answer.

The names exported here are the public Python interface. Everything else may change.
"""

from demur.client import AsyncClient, Client
from demur.core.contract import Decision, Problem, ScoreRequest, StoredDecision
from demur.core.errors import DemurError, ServiceError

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
