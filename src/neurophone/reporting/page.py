"""`report.html`, made from a run folder's files alone, with its figures and sound inside it."""

from base64 import b64encode
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from neurophone.reporting.folder import RunFolder


def render(folder: RunFolder) -> str:
    def embedded(name: str) -> str:
        kind, path = "audio/wav" if name.endswith(".wav") else "image/png", folder.path / name
        return f"data:{kind};base64,{b64encode(path.read_bytes()).decode()}" if path.exists() else ""

    summary = folder.read_summary()
    sections = sorted(summary["sections"].items(), key=lambda item: item[0] == "train")  # results first
    config = folder.config.read_text("utf-8") if folder.config.exists() else ""
    return _template().render(run=summary, name=folder.path.name, sections=sections, config=config, embedded=embedded)


@cache
def _template() -> Template:
    loader = PackageLoader("neurophone.reporting", "")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    environment.filters["readable"] = _readable
    return environment.get_template("report.html.jinja")


def _readable(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_readable(item)}" for key, item in value.items()) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")
    return "–" if value is None else str(value)
