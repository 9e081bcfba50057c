"""Generate docs/speed.svg from the speed table in README.md."""

import re
from pathlib import Path

from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
ROW_PATTERN = re.compile(r"^\| (.+?) \| ([\d.]+) s \| (\S+) ([\d.]+) s \| (\S+) \|", re.MULTILINE)

rows = ROW_PATTERN.findall((ROOT / "README.md").read_text("utf-8"))[::-1]
job_names, wordkin_times, peer_names, peer_times, ratio_labels = zip(*rows, strict=True)
speedups = [
    float(peer_time) / float(wordkin_time)
    for wordkin_time, peer_time in zip(wordkin_times, peer_times, strict=True)
]

pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"}
figure, axes = pyplot.subplots(figsize=(8, 0.32 * len(rows) + 0.7), layout="constrained")
bars = axes.barh([name.replace("`", "") for name in job_names], speedups, 0.65, color="#2a7ab0")
axes.bar_label(bars, map(" ".join, zip(ratio_labels, peer_names, strict=True)), padding=4)
axes.axvline(1, color="black", linewidth=0.8)
axes.set(xlabel="Speedup over the peer, on two cores", xlim=(0, 1.2 * max(speedups)))
axes.spines[["top", "right", "left"]].set_visible(False)
axes.tick_params(left=False)
figure.savefig(ROOT / "docs" / "speed.svg", metadata={"Date": None, "Creator": None})
