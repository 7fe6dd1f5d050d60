"""What schemas use to find the mistakes that lie between keys."""

from typing import Any

from neurophone.config.plugins import checked_python
from neurophone.errors import ConfigError


class Checked:
    def check(self, prefix: str = "") -> None:
        """Raise if keys contradict each other, and make the paths in them absolute. `prefix` names the section.

        An override calls `super().check(prefix)`, since commands combine schemas, and then checks its own sections.
        """


def require(condition: object, message: str) -> None:
    if not condition:
        raise ConfigError(message)


def require_one_layer(key: str, layer: str | None) -> None:
    require(layer != "all" and "," not in (layer or ""), f"{key} must name one layer.")


def require_windows(key: str, windows: list[list[float]]) -> None:
    ordered = all(len(window) == 2 and window[0] < window[1] for window in windows)
    require(windows and ordered, f"{key} needs a start and a later end, as in [5,15].")


def check_reader(source: Any, prefix: str) -> None:
    if source.reader:
        require(source.root, f"{prefix}reader needs a {prefix}root.")
        source.reader = checked_python(f"{prefix}reader", source.reader)
