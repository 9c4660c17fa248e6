"""The settings of a run: defaults, validation and descriptions. The Snakefile imports this, so it stays light."""

from kernsift.config.run import Config, ConfigError, validate

__all__ = ["Config", "ConfigError", "validate"]
