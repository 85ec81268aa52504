from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support", "tests.kernels")

from tests.support import Folder  # noqa: E402


@pytest.fixture
def folder(tmp_path: Path) -> Folder:
    return Folder(tmp_path)
