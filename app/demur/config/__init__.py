"""The configuration: a TOML file, overridden by DEMUR_* variables."""

from demur.config.loading import CONFIG_VARIABLE, load_config, secret
from demur.config.sections import (
    DEFAULT_MODEL,
    EMBEDDED,
    HOSTED_PROVIDERS,
    MAX_SAMPLES,
    NO_MODEL,
    Config,
    DestinationConfig,
    LedgerConfig,
    ModelConfig,
    Profile,
    SurrogateConfig,
)

__all__ = [
    "CONFIG_VARIABLE",
    "DEFAULT_MODEL",
    "EMBEDDED",
    "HOSTED_PROVIDERS",
    "MAX_SAMPLES",
    "NO_MODEL",
    "Config",
    "DestinationConfig",
    "LedgerConfig",
    "ModelConfig",
    "Profile",
    "SurrogateConfig",
    "load_config",
    "secret",
]
