"""The page of all config keys, from the schemas: `python -m neurophone.config.reference > docs/config.md`."""

from collections.abc import Iterator
from dataclasses import MISSING, Field, asdict, is_dataclass
from typing import Any, Literal, get_args, get_origin

import yaml

from neurophone.config.commands import presets
from neurophone.config.loading import build, flatten, keys_of
from neurophone.config.runs import ANALYSES, EVALUATIONS, NETWORKS, DemoConfig, EvaluateConfig, ReportConfig, RunConfig
from neurophone.config.studies import STUDIES
from neurophone.config.sweeps import SweepConfig

INTRODUCTION = """# Config keys

Generated from the schemas by `python -m neurophone.config.reference`. Set a key with `key=value`, or in a YAML file
that names its `network`, `analysis` or `study`. An empty cell under paper means the same as under small.

In training, `callbacks.NAME` takes `every_n_steps` and the keys of `evaluate NAME`, and `callbacks.NAME=null` leaves
it out. Those that a network sets are listed under it. A study takes its network's training keys as well as its own.
"""


def page() -> str:
    shared, of_a_model = set(keys_of(RunConfig)), set(keys_of(EvaluateConfig))
    parts = [INTRODUCTION, _table("Every command", RunConfig, "", "", set())]
    for name, network in NETWORKS.items():
        parts.append(_table(f"train {name}", network, "train", name, shared | {"network"}))
    parts.append(_table("evaluate, of a model", EvaluateConfig, "", "", shared - {"seed"} | {"analysis"}))
    for name, analysis in EVALUATIONS.items():
        parts.append(_table(f"evaluate {name}", analysis, "evaluate", name, of_a_model))
    for name, study in STUDIES.items():
        parts.append(_table(f"study {name}", study, "study", name, {"study", *keys_of(NETWORKS[study.network])}))
    parts += [
        _table(name, schema, "", "", shared)
        for name, schema in (("sweep", SweepConfig), ("report", ReportConfig), ("demo", DemoConfig))
    ]
    return "\n".join(parts)


def _table(title: str, schema: Any, command: str, name: str, left_out: set[str]) -> str:
    small, paper = (
        flatten(asdict(build(schema, *presets(schema, command, name, size)))) for size in ("small", "paper")
    )

    def rows() -> Iterator[str]:
        for key, (field, kind, _) in keys_of(schema).items():
            of_a_callback = key.startswith(tuple(f"callbacks.{analysis}." for analysis in ANALYSES))
            preset = key in small and {_value(small[key]), _value(paper.get(key))} != {_value(_default(field))}
            watched = preset or (key.endswith("every_n_steps") and key in small)
            if not (key in left_out or is_dataclass(kind) or (of_a_callback and not watched)):
                item = get_args(kind)[0] if get_origin(kind) is list else kind
                choices = f" Choices: {', '.join(get_args(item))}." if get_origin(item) is Literal else ""
                other = _value(paper.get(key)) if paper.get(key) != small.get(key) else ""
                yield f"| `{key}` | {_value(small.get(key))} | {other} | {field.metadata['doc']}{choices} |\n"

    return f"## {title}\n\n| Key | small | paper | Meaning |\n| --- | --- | --- | --- |\n" + "".join(rows())


def _default(field: Field) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _value(value: Any) -> str:
    return f"`{yaml.safe_dump([value], default_flow_style=True, width=999).strip()[1:-1]}`"


if __name__ == "__main__":
    print(page(), end="")
