import tempfile
from contextlib import chdir

import click
import torch
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks import commands, decoding, listeners, overhead, power, quality, recovery, scaling, steps
from benchmarks.calibration import run_calibration
from benchmarks.positive_control import run_positive_control
from benchmarks.race import Row
from neurophone.progress import say
from neurophone.workflows.hardware import choose_device, describe_device, tuned

RACES = {
    "wavegan": steps.wavegan,
    "cpc": steps.cpc,
    "recovery": recovery.recovery,
    "generalization": decoding.generalization,
    "logmel": decoding.logmel,
    "listeners": listeners.listeners,
    "lightning": overhead.lightning,
    "memory": decoding.memory,
}
OTHERS = {
    "callbacks": overhead.callbacks,
    "commands": commands.commands,
    "scaling": scaling.scaling,
    "quality": quality.quality,
    "power": power.power,
    "positive_control": run_positive_control,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*RACES, *OTHERS, "calibration"]))
@click.option("--rounds", default=3, type=click.IntRange(1), help="Timed turns of each side, or seeds.")
@click.option("--data-sets", default=200, type=click.IntRange(1), help="Data sets for each null in calibration.")
@click.option("--analysis", multiple=True, help="Calibrate only this analysis.")
@tuned()
def main(names: tuple[str, ...], rounds: int, data_sets: int, analysis: tuple[str, ...]) -> None:
    """Time ours and the baseline in turn. Without names, it runs all races against a baseline.

    Both sides get the same allocator settings, and on a GPU the baseline gets TF32. Speech is data/librispeech of the
    folder that NEUROPHONE_SHARED names, or else synthetic.
    """
    device = choose_device("auto")
    columns = ("Work", "Ours (s)", "Baseline (s)", "Ratio", "Range", "Peak GB, ours / baseline", "Agreement")
    table = Table(*columns, box=box.MARKDOWN)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in names or RACES:
            is_calibration = name == "calibration"
            for row in (
                run_calibration(data_sets, analysis) if is_calibration else (RACES | OTHERS)[name](device, rounds)
            ):
                if isinstance(row, Row):
                    say("  ".join(row.cells()))
                    table.add_row(*row.cells())
                else:
                    click.echo(row)
    if table.rows:
        Console(width=200).print(table)
    click.echo(f"On {describe_device(device)}, torch {torch.__version__}.")


if __name__ == "__main__":
    main()
