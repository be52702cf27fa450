import os
import subprocess
import sys

PROGRAM = """
import streamstylo.engine.engine
from streamstylo.jit import njit
print(njit(cache=True)(lambda number: number + 1)(1))
"""


def test_kernels_load_and_run_where_no_folder_can_keep_them(tmp_path):
    (file := tmp_path / "program.py").write_text(PROGRAM)
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": str(file / "cache")}
    assert subprocess.check_output([sys.executable, file], env=os.environ | nowhere) == b"2\n"
