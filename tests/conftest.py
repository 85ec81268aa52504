from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support", "tests.kernels")

from tests.support import Folder  # noqa: E402


@pytest.fixture
def folder(tmp_path: Path) -> Folder:
    return Folder(tmp_path)


@pytest.fixture(scope="session")
def bug_log(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Where polyvec notes its internal errors, in whichever process. A test that provokes one removes the file."""
    path = tmp_path_factory.mktemp("bugs") / "log"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLYVEC_BUG_LOG", str(path))
        yield path


@pytest.fixture(autouse=True)
def _no_internal_error(bug_log: Path) -> Iterator[None]:
    yield
    if bug_log.exists():
        traceback = bug_log.read_text()
        bug_log.unlink()
        pytest.fail(f"polyvec had an internal error:\n{traceback}", pytrace=False)
