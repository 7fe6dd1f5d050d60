"""A sweep's parameters, as W&B's format describes them."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping
from itertools import accumulate
from statistics import NormalDist
from typing import Any, NamedTuple

from neurophone.errors import ConfigError, did_you_mean

CONTINUOUS = ("uniform", "log_uniform", "log_uniform_values", "normal", "log_normal")
KINDS = (
    *("constant", "categorical", "int_uniform", "inv_log_uniform", "inv_log_uniform_values"),
    *CONTINUOUS,
    *(f"q_{kind}" for kind in CONTINUOUS),
)
FIELDS = ("distribution", "value", "values", "probabilities", "min", "max", "mu", "sigma", "q")
TAIL = 0.001  # left off each end of a normal distribution, so that every value can be checked beforehand


class Parameter(NamedTuple):
    at: Callable[[float], Any]
    """The value at a quantile from 0 to 1."""
    choices: list[Any] | None = None
    """All its values, if they have no order."""
    grid: range | list[Any] | None = None


def read_parameters(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Parameter]:
    """By dotted key, however they are nested."""
    found: dict[str, Parameter] = {}
    for name, given in tree.items():
        if not isinstance(given, Mapping):
            raise ConfigError(f"parameters.{prefix}{name} needs value, values, or min and max.")
        if isinstance(given.get("parameters"), Mapping):
            found |= read_parameters(given["parameters"], f"{prefix}{name}.")
            continue
        try:
            found[f"{prefix}{name}"] = _parameter(given)
        except KeyError as error:
            raise ConfigError(f"parameters.{prefix}{name} needs {error.args[0]}.") from None
        except (ValueError, OverflowError) as error:
            raise ConfigError(f"parameters.{prefix}{name}: {error}") from None
    return found


def _parameter(given: Mapping[str, Any]) -> Parameter:
    for field, value in given.items():
        if field not in FIELDS:
            raise ValueError(f"there is no key {field}.{did_you_mean(str(field), FIELDS)}")
        if field in FIELDS[4:] and not (type(value) in (int, float) and math.isfinite(value)):
            raise ValueError(f"{field} must be a number, not {value!r}.")
    whole = isinstance(given.get("min"), int) and isinstance(given.get("max"), int)
    usual = "constant" if "value" in given else "categorical" if "values" in given else "int_" * whole + "uniform"
    if (kind := given.get("distribution", usual)) not in KINDS:
        raise ValueError(f"there is no distribution {kind}.{did_you_mean(str(kind), KINDS)}")
    if kind in ("constant", "categorical"):
        return _categorical([given["value"]] if kind == "constant" else given["values"], given.get("probabilities"))
    if min(given.get("q", 1), given.get("sigma", 1)) <= 0:
        raise ValueError("q and sigma must be above 0.")
    if "uniform" in kind and given["min"] > given["max"]:
        raise ValueError("min must not be above max.")
    if kind == "int_uniform":
        span = range(math.ceil(given["min"]), math.floor(given["max"]) + 1)
        return Parameter(lambda quantile: span[min(int(quantile * len(span)), len(span) - 1)], grid=span)
    return _continuous(kind, given)


def _categorical(values: Any, shares: Any) -> Parameter:
    if not (isinstance(values, list) and values):
        raise ValueError("values must be a list of at least one.")
    shares = shares or [1 / len(values)] * len(values)
    numbers = isinstance(shares, list) and all(type(share) in (int, float) and share >= 0 for share in shares)
    if not (numbers and len(shares) == len(values) and math.isclose(sum(shares), 1, abs_tol=1e-6)):
        raise ValueError("probabilities must be one for each value, and add up to 1.")
    edges = list(accumulate(shares))[:-1]
    return Parameter(lambda quantile: values[bisect_right(edges, quantile)], values, values)


def _continuous(kind: str, given: Mapping[str, Any]) -> Parameter:
    normal, q = NormalDist(given.get("mu", 0), given.get("sigma", 1)), given.get("q", 1)
    low, high = (0, 0) if "normal" in kind else (given["min"], given["max"])
    if kind.endswith("_values"):  # without that, the bounds are logarithms already
        if low <= 0:
            raise ValueError("min must be above 0.")
        low, high = math.log(low), math.log(high)
    elif kind == "inv_log_uniform":
        low, high = -high, -low

    # Four digits are easier to read, but a narrow range far from zero needs more.
    spread = (given.get("sigma", 1) if "normal" in kind else high - low) or 1
    digits = 4 + max(0, math.ceil(math.log10(max(1 if "log" in kind else abs(high + normal.mean), 1e-300) / spread)))

    def at(quantile: float) -> float:
        value = normal.inv_cdf(TAIL + (1 - 2 * TAIL) * quantile) if "normal" in kind else low + (high - low) * quantile
        value = math.exp(value) if "log" in kind else value
        if kind in ("uniform", "log_uniform_values"):
            return min(max(float(f"{value:.{digits}g}"), given["min"]), given["max"])
        return float(f"{round(value / q) * q:.12g}" if kind.startswith("q_") else f"{value:.{digits}g}")

    at(1)  # overflows now, if the bounds were meant as values
    return Parameter(at)
