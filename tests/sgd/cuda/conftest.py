import os

import pytest


@pytest.fixture(scope="session")
def device():
    """With no GPU, Triton's interpreter runs the kernels: slowly, and one program at a time."""
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        os.environ["TRITON_INTERPRET"] = "1"  # it is read when a kernel is defined
    pytest.importorskip("triton")
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
