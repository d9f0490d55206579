"""The configuration: a TOML file, overridden by DEMUR_* variables."""

from demur.config.loading import CONFIG_VARIABLE, load_config, secret
from demur.config.sections import (
    EMBEDDED,
    HOSTED_PROVIDERS,
    MAX_SAMPLES,
    NO_MODEL,
    Config,
    DestinationConfig,
    LedgerConfig,
    ModelConfig,
    Role,
    SurrogateConfig,
)

__all__ = [
    "CONFIG_VARIABLE",
    "EMBEDDED",
    "HOSTED_PROVIDERS",
    "MAX_SAMPLES",
    "NO_MODEL",
    "Config",
    "DestinationConfig",
    "LedgerConfig",
    "ModelConfig",
    "Role",
    "SurrogateConfig",
    "load_config",
    "secret",
]
