from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The public benchmark records, which lie beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark records are absent")
    return folder
