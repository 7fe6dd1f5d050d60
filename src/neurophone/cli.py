"""The command line. Each command checks its config before it imports anything heavy."""

import json
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from neurophone.errors import Interrupted, NeurophoneError
from neurophone.memory import import_quickly

overrides = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="neurophone")
def cli() -> None:
    """Train self-supervised speech models, and measure them as neuroscientists measure listeners."""


@cli.command()
@overrides
def demo(overrides: tuple[str, ...]) -> None:
    """Carry out the three studies on synthetic speech, and print the report's path."""
    _run("demo", overrides)


@cli.command()
@click.argument("network")
@overrides
def train(network: str, overrides: tuple[str, ...]) -> None:
    """Train NETWORK: wavegan, cpc, slowfast or a YAML file.

    The same command resumes the run. Without data.root, the data is synthetic.

    \b
      neurophone train wavegan data.root=TIMIT
      neurophone train cpc data.root=LibriSpeech data.alignments=TextGrids size=paper
    """
    _run("train", network, overrides)


@cli.command()
@click.argument("analysis")
@overrides
def evaluate(analysis: str, overrides: tuple[str, ...]) -> None:
    """Run one ANALYSIS.

    \b
    Of a model, where model= is a run folder, a checkpoint, logmel or hf:NAME:
      layers, latency, encoding, diversity, similarity,
      prediction, decoding, generalization, timecourse
    Of your own data:
      contrasts table=FILE, responses recordings=PATH,
      decoding epochs=FILE, generalization epochs=FILE

    \b
      neurophone evaluate decoding model=runs/cpc layer=all
    """
    _run("evaluate", analysis, overrides)


@cli.command()
@click.argument("study")
@overrides
def study(study: str, overrides: tuple[str, ...]) -> None:
    """Carry out STUDY: brainstem, dynamics, adaptation, a YAML file or py:FILE:SCHEMA.

    It trains its networks side by side, and the same command resumes it.

    \b
      neurophone study brainstem english.root=TIMIT spanish.root=DIMEx100 size=paper
    """
    _run("study", study, overrides)


@cli.command()
@click.argument("file")
@overrides
def sweep(file: str, overrides: tuple[str, ...]) -> None:
    """Search hyperparameters, as FILE describes in W&B's sweep format. No server is needed.

    In place of a file, wavegan, cpc or slowfast names a shipped sweep. The same command resumes.

    \b
      neurophone sweep cpc data.root=LibriSpeech data.alignments=TextGrids run_cap=12
    """
    _run("sweep", file, overrides)


@cli.command()
@click.argument("words", nargs=-1, required=True, metavar="RUN... [KEY=VALUE]...")
def report(words: tuple[str, ...]) -> None:
    """Compare runs, studies or a sweep's trials on one page.

    With wandb.mode=online, it also writes a W&B Report.

    \b
      neurophone report runs/cpc-a runs/cpc-b metric=decoding/peak_accuracy
    """
    _run("report", words)


@cli.command()
@click.argument("path")
@click.option("--alignments", metavar="PATH", help="TextGrids that are not beside the audio, or a Kaldi CTM.")
@click.option("--reader", metavar="py:FILE:FUNCTION", help="For a layout of your own.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
def corpus(path: str, alignments: str | None, reader: str | None, as_json: bool) -> None:
    """Say what a run would find in the corpus at PATH, and list every problem.

    This also fills the cache. The exit status is 1 if a run would refuse the corpus.
    """
    from neurophone.config.data import CorpusConfig
    from neurophone.config.loading import existing
    from neurophone.config.plugins import checked_python

    config = CorpusConfig(str(existing("PATH", path)), alignments and str(existing("--alignments", alignments)))
    config.reader = reader and checked_python("--reader", reader)
    from neurophone.workflows.corpus import in_words, survey

    facts = survey(config)
    click.echo(json.dumps(facts, indent=2) if as_json else in_words(facts))
    if facts["refusal"]:
        raise NeurophoneError(facts["refusal"].splitlines()[0].rstrip(":"))


@cli.command()
@click.argument("subsets", nargs=-1, required=True)
@click.option("--to", "folder", default=".", type=click.Path(file_okay=False, path_type=Path), help="Where to put it.")
@click.option("--mirror", metavar="URL", help="A server with OpenSLR's archives.")
def download(subsets: tuple[str, ...], folder: Path, mirror: str | None) -> None:
    """Download SUBSETS of LibriSpeech, such as dev-clean, and print their folders.

    The same command resumes. For timit or dimex100, it says where to get them.
    """
    from neurophone.corpora import download as openslr

    for subset in subsets:
        click.echo(openslr.download(subset, folder, mirror or openslr.MIRROR))


def _run(command: str, *words: Any) -> None:
    config = getattr(import_module("neurophone.config.commands"), f"{command}_config")(*words)
    workflow: Callable[[Any], Any] = getattr(import_quickly(f"neurophone.workflows.{command}"), command)
    if (folder := workflow(config)) and not import_module("neurophone.progress").console.quiet:  # rank 0 alone speaks
        click.echo(folder.report)


def _interrupt(number: int, _: Any) -> None:
    raise Interrupted(number)


def main() -> None:
    for name in {"SIGTERM", "SIGUSR1"} & set(dir(signal)):  # so that reports are closed, and workers are told
        signal.signal(getattr(signal, name), _interrupt)
    try:
        cli(prog_name="neurophone")
    except NeurophoneError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:  # such as a full disk
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
