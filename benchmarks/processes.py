"""Measure the wall time and peak memory of subprocesses (Linux only), and training throughput."""

import json
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import wordkin

WORDKIN = [sys.executable, "-m", "wordkin"]
PEER_PYTHON = Path(__file__).resolve().parent.parent / ".venv-peers" / "bin" / "python"
_POLL_INTERVAL_SECONDS = 0.02  # a shorter interval misses fewer peaks, but uses more CPU time


def get_peer_python():
    if not PEER_PYTHON.exists():
        raise SystemExit(f"{PEER_PYTHON} does not exist; run make peers.")
    return PEER_PYTHON


def build_job_command(module, job_name, source, output, options):
    """Return the command that runs `job_name` of `module`, which is "peer" or "wordkin_jobs"."""
    interpreter = get_peer_python() if module == "peer" else sys.executable
    script = Path(__file__).with_name(f"{module}.py")
    return [interpreter, script, job_name, source, output, json.dumps(options)]


def call_peer(function_name, *arguments):
    """Call `function_name` of `peer_measurements.py` in the peers' environment."""
    script = Path(__file__).with_name("peer_measurements.py")
    encoded_arguments = json.dumps(arguments, default=str)
    run = measure_process(get_peer_python(), script, function_name, encoded_arguments)
    return json.loads(run.stdout)


@dataclass
class ProcessMeasurement:
    seconds: float = 0.0
    stdout: str = ""
    stderr: str = ""
    peak_rss_mb: float = 0.0
    """Peak resident memory, including libraries and memory-mapped files."""
    peak_anonymous_mb: float = 0.0
    """Peak resident memory, excluding file-backed pages."""


def measure_process(*command, env=None, track_memory=False):
    result, finished = ProcessMeasurement(), threading.Event()
    start_time = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env
    )

    def poll_memory():
        while track_memory and not finished.wait(_POLL_INTERVAL_SECONDS):
            try:
                status = Path(f"/proc/{process.pid}/status").read_text()
            except OSError:
                return
            sizes = {name: int(kb) / 1024 for name, kb in re.findall(r"(\w+):\s+(\d+) kB", status)}
            result.peak_rss_mb = max(result.peak_rss_mb, sizes.get("VmHWM", 0))
            result.peak_anonymous_mb = max(result.peak_anonymous_mb, sizes.get("RssAnon", 0))

    threading.Thread(target=poll_memory).start()
    result.stdout, result.stderr = process.communicate()
    result.seconds = time.perf_counter() - start_time
    finished.set()
    if process.returncode:
        raise RuntimeError(f"{process.args} exited with {process.returncode}:\n{result.stderr}")
    return result


def measure_median(run_count, *command, **options):
    """Run `command` `run_count` times, and return the measurement with the median time."""
    runs = [measure_process(*command, **options) for _ in range(run_count)]
    return sorted(runs, key=lambda run: run.seconds)[run_count // 2]


def time_training(corpus, progress_callback=lambda progress: None, **options):
    """Train word2vec on `corpus`, and return (tokens per second, call seconds, vectors).

    Throughput is measured from the first progress report to the last.
    """
    samples, start_time = [], time.perf_counter()

    def record_progress(progress):
        samples.append((progress.tokens_done, time.perf_counter()))
        progress_callback(progress)

    model = wordkin.train_word2vec(corpus, progress=record_progress, **options)
    (first_tokens, first_time), (last_tokens, last_time) = samples[0], samples[-1]
    throughput = (last_tokens - first_tokens) / (last_time - first_time)
    return throughput, time.perf_counter() - start_time, model.vectors
