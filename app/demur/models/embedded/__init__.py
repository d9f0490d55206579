"""A model that runs inside the gateway. Only `load` imports PyTorch."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from demur.core.errors import ConfigError

if TYPE_CHECKING:
    from demur.models.embedded.model import EmbeddedModel


def require_extra(purpose: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ConfigError(
            f"{purpose} needs PyTorch and transformers. Install Demur with its `embedded` extra, from where "
            "you installed it: pip install '.[embedded]' in a checkout, or 'demur[embedded] @ URL'"
        )


def load(name: str) -> "EmbeddedModel":
    """Load a model from the Hugging Face hub or a folder. This blocks, so it belongs to start-up."""
    from demur.models.embedded.model import EmbeddedModel

    return EmbeddedModel(name)
