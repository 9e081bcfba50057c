"""In-process timing. The peers' environment also imports this module."""

import time


def time_call(function, run_count=3):
    """Call `function` `run_count` times, and return the median seconds and the last result."""
    durations = []
    for _ in range(run_count):
        result, start_time = None, time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start_time)
    return sorted(durations)[run_count // 2], result
