"""Training progress display on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wordkin.sgd.state import Progress

_MAX_EPOCH_LINES = 20  # bounds the output: longer runs print every ceil(epochs / 20)-th epoch


@contextmanager
def show_training_progress() -> Iterator[Callable[[Progress], None]]:
    """Yield a `progress` callback that prints epoch lines and, on a terminal, a progress bar."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as ProgressBar

    console = Console(stderr=True, highlight=False, markup=False)
    columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
    with ProgressBar(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=None)
        # (time, tokens_done) after the first chunk, whose duration may include JIT compilation.
        baseline: tuple[float, int] | None = None

        def report_progress(state: Progress) -> None:
            nonlocal baseline
            now = time.perf_counter()
            if baseline is None and state.resumed:
                console.print(f"Resuming from the checkpoint at epoch {state.epoch}.")
            baseline = baseline or (now, state.tokens_done)
            throughput = (state.tokens_done - baseline[1]) / max(now - baseline[0], 1e-9)
            text = (
                f"epoch {state.epoch}/{state.epochs}  loss {state.loss:.4f}  "
                f"{_format_throughput(throughput)}"
            )
            bar.update(
                task, description=text, completed=state.tokens_done, total=state.tokens_total
            )
            if state.held_out_loss is not None:
                console.print(f"{text}  held-out loss {state.held_out_loss:.4f}")
            elif (
                state.ends_epoch
                and (state.epochs - state.epoch) % -(-state.epochs // _MAX_EPOCH_LINES) == 0
            ):
                console.print(text)

        yield report_progress


def _format_throughput(tokens_per_second: float) -> str:
    if tokens_per_second == 0:
        return ""
    divisor, unit = (1e6, "M") if tokens_per_second >= 1e6 else (1e3, "k")
    return f"{tokens_per_second / divisor:.2f}{unit} tokens/s"
