"""Responses as recording systems and toolboxes store them."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from neurophone.acoustics.audio import read_channels
from neurophone.config.loading import flatten
from neurophone.corpora.neural import import_mne
from neurophone.corpora.responses.trace import MICROVOLTS, Pick, Trace
from neurophone.corpora.tables import require_small
from neurophone.errors import DataError

HEADER, CHANNEL_HEADER, UNUSED = 900, 75, 5  # bytes, in a Neuroscan average
RATE_NAMES = ("fs", "srate", "rate_hz")


def read_wav(path: Path, pick: Pick) -> Iterator[Trace]:
    samples, rate_hz = read_channels(path)
    channels = samples.shape[1] if pick.wanted or (samples != samples[:, :1]).any() else 1
    channel = pick.one("channels", [str(n + 1) for n in range(channels)])
    yield Trace(path.stem, samples[:, channel], rate_hz=rate_hz, unit="full scale")


def read_neuroscan(path: Path, pick: Pick) -> Iterator[Trace]:
    """Scaled as FieldTrip's read_ns_avg does: (sample − baseline) × calibration / sweeps."""
    data = require_small(path).read_bytes()
    header = data[:HEADER].ljust(HEADER, b"\0")
    sweeps, accepted, _, points, channels = struct.unpack_from("<5H", header, 362)
    (rate_hz,), (start_s, end_s) = struct.unpack_from("<H", header, 376), struct.unpack_from("<2f", header, 505)
    first, length = HEADER + CHANNEL_HEADER * channels, UNUSED + 4 * points
    if not (points and channels and rate_hz) or len(data) < first + channels * length:
        raise DataError(f"{path}: is not a Neuroscan average, or is cut off.")
    if not abs((end_s - start_s) * rate_hz - points) <= 2 + points / 100:
        raise DataError(f"{path}: {points} points at {rate_hz} Hz do not span its {start_s:g} to {end_s:g} s.")
    starts = range(HEADER, first, CHANNEL_HEADER)
    names = [data[start : start + 10].split(b"\0")[0].decode("latin-1").strip() for start in starts]
    channel = pick.one("channels", names)
    baseline, calibration = struct.unpack_from("<h22xf", data, starts[channel] + 47)
    with np.errstate(invalid="ignore"):  # samples that are no numbers are named later
        samples = np.frombuffer(data, "<f4", points, first + channel * length + UNUSED).astype(float)
        samples = (samples - baseline) * calibration / (accepted or sweeps or 1)
    yield Trace(path.stem, samples, round(1000 * start_s, 4) + 1000 * np.arange(points) / rate_hz, unit=MICROVOLTS)


def read_matlab(path: Path, pick: Pick) -> Iterator[Trace]:
    """A vector is a subject, and a matrix has one on each line of its longer side. Several matrices are groups."""
    try:
        stored = flatten(loadmat(require_small(path), simplify_cells=True))
    except NotImplementedError as error:
        raise DataError(f"{path}: is a version 7.3 file. Save it in MATLAB with -v7.") from error
    except Exception as error:  # SciPy raises many kinds for a file that is not its own
        raise DataError(f"{path}: is not a readable MATLAB file ({error}).") from error
    arrays = {name: np.asarray(value) for name, value in stored.items() if isinstance(value, np.ndarray | int | float)}
    arrays = {name: array for name, array in arrays.items() if array.dtype.kind in "iuf"}
    names = [name for name, array in arrays.items() if array.size > 1 and not name.lower().endswith("time_ms")]
    if not names:
        raise DataError(f"{path}: holds no vector or matrix of numbers.")
    for name in (chosen := [names[place] for place in pick.some(names) or [pick.one("variables", names)]]):
        # What stands in its own struct, or else outside all of them.
        beside = {k.lower(): v for k, v in arrays.items() if "." not in k}
        beside |= {k.split(".")[-1].lower(): v for k, v in arrays.items() if k.split(".")[:-1] == name.split(".")[:-1]}
        rates = [
            float(beside[key]) for key in RATE_NAMES if key in beside and beside[key].ndim == 0 and beside[key] > 0
        ]
        rate_hz, times_ms = next(iter(rates), None), beside.get("time_ms")
        rows = np.atleast_2d(arrays[name])
        rows = rows.T if rows.shape[0] > rows.shape[1] else rows
        if rows.ndim > 2 or len(rows) == rows.shape[1] or (times_ms is not None and times_ms.shape != rows.shape[1:]):
            raise DataError(f"{path}: {name} has the shape {arrays[name].shape}, which does not show where time runs.")
        for number, row in enumerate(rows, 1):
            subject = (name if len(chosen) > 1 else path.stem) + f" {number}" * (len(rows) > 1)
            yield Trace(subject, row, times_ms, rate_hz, name if min(len(chosen), len(rows)) > 1 else None)


def read_evoked(path: Path, pick: Pick) -> Iterator[Trace]:
    """MNE's own evoked files, and BESA's."""
    mne = import_mne()
    try:
        besa = path.suffix.lower() in (".avr", ".mul")
        found = [mne.read_evoked_besa(path, verbose="error")] if besa else mne.read_evokeds(path, verbose="error")
        found = [evoked.pick("eeg") for evoked in found if evoked.kind == "average"]
    except Exception as error:  # MNE raises many kinds for a file that is not its own
        raise DataError(f"{path}: is not a file of evoked EEG ({error}).") from error
    evoked = found[pick.one("conditions", [str(evoked.comment) for evoked in found])]
    channel = pick.one("channels", evoked.ch_names)
    subject = path.name.removesuffix(".gz").rsplit(".", 1)[0]
    yield Trace(subject, 1e6 * evoked.data[channel], 1000 * evoked.times, unit=MICROVOLTS)
