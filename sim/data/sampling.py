"""The step between time stamps, and what is wrong with them."""

import numpy as np

_EVEN = 0.01  # the share by which a step may differ from the usual one without a note


def sample_time(seconds: np.ndarray) -> tuple[float | None, list[str]]:
    """The sample time of stamps that may be missing, rounded or uneven, and notes on their flaws."""
    samples = np.flatnonzero(np.isfinite(seconds))
    if len(samples) < 2:
        return None, []
    times = seconds[samples]
    steps = np.diff(times) / np.diff(samples)
    notes = []

    def where(flawed: np.ndarray) -> str:
        return f"at {flawed.sum()} of {len(steps)} steps, first at sample {samples[flawed.argmax() + 1]}"

    if (steps < 0).any():
        notes.append(f"Time runs backwards {where(steps < 0)}; the rows keep the order of the file.")
    if (steps == 0).any():
        notes.append(f"Time repeats {where(steps == 0)}.")
    usual = float(np.quantile(steps, 0.5, method="lower"))
    span = int(samples[-1] - samples[0])
    mean = float(times[-1] - times[0]) / span
    if usual <= 0:  # a clock coarser than the sampling, or a record in reverse
        return (mean if usual == 0 and mean > 0 else None), notes
    uneven = (steps > 0) & (np.abs(steps - usual) > _EVEN * usual)
    stray = float(np.abs(times - times[0] - mean * (samples - samples[0])).max())
    # Rounding makes many steps uneven but stays near a straight line; one lost sample strays half a step.
    allowed = _EVEN if span <= 20 else 1.0 if uneven.mean() > 0.1 else 0.4
    if stray < allowed * mean:
        dt = _shortest(mean, 2 * stray / span + float(np.spacing(np.abs(times).max())) / span)
    else:
        dt = _shortest(float(steps[np.abs(steps - usual) < usual / 2].mean()), 1e-9 * usual)
    if uneven.any():
        worst = np.where(uneven, np.abs(steps - usual), 0).argmax()
        notes.append(
            f"Sampling is uneven {where(uneven)}. The worst step, to sample {samples[worst + 1]}, "
            f"is {steps[worst]:.6g} s; the sample time is taken as {dt:.6g} s."
        )
    return dt, notes


def _shortest(value: float, slack: float) -> float:
    """The number with the fewest digits within `slack` of `value`: 0.1 for 0.09999999999999999."""
    rounded = (float(f"{value:.{digits}e}") for digits in range(17))
    return next(short for short in rounded if abs(short - value) <= slack)
