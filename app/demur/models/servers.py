"""Where a model is served, in the words of a stamp. The same name on another server may be another model."""

from demur.config import EMBEDDED, ModelConfig, SurrogateConfig
from demur.models.endpoints import address_of, without_version


def of_model(name: str, config: ModelConfig) -> str:
    url = None if config.provider == EMBEDDED else address_of(name, config)
    return config.server_id or _describe(config.provider, url)


def of_surrogate(config: SurrogateConfig) -> str:
    return config.server_id or _describe(config.kind, config.url)


def _describe(kind: str, url: str | None) -> str:
    """A user name or a query may hold a secret, so they are left out."""
    if url is None:
        return kind
    address = without_version(url)
    return f"{kind} at {address.host_port_subcomponent}{address.path.rstrip('/')}"
