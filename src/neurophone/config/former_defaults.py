"""Run directories that were created before a key was added, or before its default changed."""

from dataclasses import MISSING
from typing import Any

from neurophone.config.loading import Settings, keys_of


def build_hash_settings(config: Any, settings: Settings) -> Settings:
    """Return `settings` as they enter the name of a default output directory, which an upgrade must not change.

    An added key is omitted at its default. A changed default and its former value trade places.
    """
    keys, hashed = keys_of(config), dict(settings)
    for name, value in settings.items():
        metadata = keys[name].field.metadata if name in keys else {}
        if metadata.get("added") and value == metadata["default"]:
            del hashed[name]
        elif (former := metadata.get("former_default", MISSING)) is not MISSING:
            if value == metadata["default"]:
                hashed[name] = former
            elif value == former:
                hashed[name] = metadata["default"]
    return hashed


def upgrade_defaults(config: Any, stored: Settings, requested: Settings) -> Settings:
    """Return `stored` with each former default replaced by the current one, where `requested` has the current one."""
    upgraded = dict(stored)
    for name, key in keys_of(config).items():
        metadata = key.field.metadata
        is_former = name in stored and stored[name] == metadata.get("former_default", MISSING)
        if is_former and name in requested and requested[name] == metadata["default"]:
            upgraded[name] = requested[name]
    return upgraded
