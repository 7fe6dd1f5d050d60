"""What `model=` may name."""

from pathlib import Path

from neurophone.config.loading import existing
from neurophone.config.plugins import checked_python
from neurophone.errors import ConfigError, did_you_mean

PORT_SLOPES = {"begus": 2.0, "begus-mended": 0.2}
BASELINE_NAMES = ("logmel", "logmel_context")
SCHEMES = ("hf", "py", *PORT_SLOPES)


def split_model(model: str) -> tuple[str, str]:
    """Its scheme, if it has one, and the rest."""
    scheme, colon, place = model.partition(":")
    return (scheme, place) if colon and scheme in SCHEMES else ("", model)


def checked_model(key: str, model: str) -> str:
    """With any path in it made absolute."""
    scheme, place = split_model(model)
    if not place:
        raise ConfigError(f"Give {key}=: a run folder, a checkpoint, logmel or hf:NAME.")
    if model in BASELINE_NAMES or (
        scheme == "hf" and not place.startswith(("/", ".", "~")) and not Path(place).exists()
    ):
        return model
    if scheme == "py":
        return checked_python(key, model)
    if Path(f"{place}.index").expanduser().exists():  # TensorFlow names a checkpoint without its files' endings
        place += ".index"
    if not Path(place).exists() and (hint := did_you_mean(model, BASELINE_NAMES)):
        raise ConfigError(f"{key} {model!r} does not exist.{hint}")
    return f"{scheme}:" * bool(scheme) + str(existing(key, place))
