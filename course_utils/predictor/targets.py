"""The GPU that a prediction is for: its limits and its rates."""

from dataclasses import asdict
from typing import NamedTuple

from course_utils.hardware import Gpu
from course_utils.measure import device, origin, recordings
from course_utils.measure.rates import Rates, measure_rates
from course_utils.measure.recordings import Recording, RecordingError

BORROWED = "its recording has no microbenchmarks"
_QUICK_FLOAT64 = (6, 0), (7, 0), (8, 0), (9, 0), (10, 0)  # the others have two units an SM
_BY_SMS = """block float64 integer special wavefront shared_float_atomic shared_retry lone_atomic
    l2_read l2_lone_read l2_write l2_lone_write""".split()


class Target(NamedTuple):
    gpu: Gpu
    rates: Rates
    borrowed: bool = False  # the rates are another GPU's, scaled


def target(name: str | None) -> Target:
    """The recorded GPU whose name contains `name`. With none, the one whose times are shown."""
    if name is not None and not (isinstance(name, str) and recordings.slug(name)):
        raise RecordingError(
            f'gpu must be part of a recording\'s name, such as "H200", not {name!r}.'
        )
    if name is None and origin.live():
        return _recorded(origin.current().gpu) or Target(gpu := device.gpu(), measure_rates(gpu))
    recording = recordings.chosen(wanted=name)
    if recording is None:
        raise RecordingError("There is no GPU here, and no recording describes one.")
    return _own(recording) or _recorded(recording.gpu) or _borrow(recording)


def _own(recording: Recording) -> Target | None:
    if not recording.rates:
        return None
    try:
        rates = Rates(**recording.rates["value"])
        return Target(Gpu.of(recording.rates["gpu"] | {"name": recording.gpu}), rates)
    except (TypeError, ValueError) as error:
        raise RecordingError(f"The rates in {recording.path} cannot be used: {error}.") from None


def _recorded(name: str | None) -> Target | None:
    """The first recording with rates, of the GPU called `name` or of any."""
    found = (x for x in map(recordings.load, recordings.available()) if name in (None, x.gpu))
    return next(filter(None, map(_own, found)), None)


def _borrow(recording: Recording) -> Target:
    """Another GPU's rates, scaled by the SMs, the L2 cache and the ceilings that are on record."""
    lender = _recorded(None)
    if lender is None or not {"gpu", "ceilings"} <= recording.values.keys():
        raise RecordingError(
            f"The recording {recording.path} has no microbenchmarks to predict from. Run "
            '`count-the-loads record --lessons 00` on that GPU, or name another with gpu="H100".'
        )
    gpu, roof = (
        Gpu.of(recording.values["gpu"] | {"name": recording.gpu}),
        recording.values["ceilings"],
    )
    fewer = lender.gpu.multiprocessors / gpu.multiprocessors
    rates = asdict(lender.rates)
    rates |= {f"{name}_ns": rates[f"{name}_ns"] * fewer for name in _BY_SMS}
    slower = 128e9 / roof["bandwidth"] / (rates["dram_read_ns"] + rates["dram_write_ns"])
    rates |= {
        f"dram_{way}_ns": rates[f"dram_{way}_ns"] * slower for way in ("read", "write", "lone")
    }
    rates["float32_ns"] = 64e9 / roof["flop_rate"]
    rates["l2_held_bytes"] *= gpu.l2_bytes / lender.gpu.l2_bytes
    if gpu.compute_capability not in _QUICK_FLOAT64:
        rates["float64_ns"] = 16 * rates["cycle_ns"] / gpu.multiprocessors
    return Target(gpu, Rates(**rates), borrowed=True)
