import subprocess
import sys

import pytest

RUN_WITHOUT_RAY = """
import sys
sys.modules["ray"] = None
from wordkin.cli.app import main
main()
"""


@pytest.mark.parametrize("command", ["train", "svd"])
def test_cluster_option_explains_missing_ray(command, tmp_path):
    (tmp_path / "corpus.txt").write_text("a b c\n" * 20)
    arguments = [command, "corpus.txt", "-o", "model.wk", "--cluster", "local"]
    result = subprocess.run(
        [sys.executable, "-c", RUN_WITHOUT_RAY, *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "extra [ray]" in result.stderr
    assert "Ray has no build for Python 3.15" in result.stderr
