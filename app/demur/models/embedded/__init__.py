"""A model that runs inside the gateway. Only loading one imports PyTorch."""

import threading
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from demur.core.errors import ConfigError
from demur.models.embedded.lazy import LazyModel

if TYPE_CHECKING:
    from demur.models.embedded.model import EmbeddedModel

    Model = EmbeddedModel | LazyModel

# transformers can't be imported, or build a model, in two threads at once.
LOADING = threading.Lock()


def require_extra(purpose: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ConfigError(
            f"{purpose} needs PyTorch and transformers. Install Demur with its `embedded` extra, from where "
            "you installed it: pip install '.[embedded]' in a checkout, or 'demur[embedded] @ URL'"
        )


def load(name: str, *, lazily: bool = False) -> "Model":
    """A model from the Hugging Face hub or a folder. Unless it loads `lazily`, this blocks, and belongs to start-up."""
    return LazyModel(partial(_load_now, name)) if lazily else _load_now(name)


def _load_now(name: str) -> "EmbeddedModel":
    with LOADING:
        from demur.models.embedded.model import EmbeddedModel

        return EmbeddedModel(name)
