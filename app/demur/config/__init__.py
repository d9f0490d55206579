"""The configuration: a TOML file, overridden by DEMUR_* variables."""

from demur.config.destinations import DestinationConfig
from demur.config.loading import CONFIG_VARIABLE, load_config, secret
from demur.config.models import (
    DEFAULT_MODEL,
    EMBEDDED,
    MAX_SAMPLES,
    CheckerConfig,
    ModelConfig,
    Profile,
    SurrogateConfig,
)
from demur.config.reviews import LedgerConfig
from demur.config.sections import HOSTED_PROVIDERS, NO_MODEL, Config

__all__ = [
    "CONFIG_VARIABLE",
    "DEFAULT_MODEL",
    "EMBEDDED",
    "HOSTED_PROVIDERS",
    "MAX_SAMPLES",
    "NO_MODEL",
    "CheckerConfig",
    "Config",
    "DestinationConfig",
    "LedgerConfig",
    "ModelConfig",
    "Profile",
    "SurrogateConfig",
    "load_config",
    "secret",
]
