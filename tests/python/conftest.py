"""What the package's tests share."""

import os
import subprocess
import sys
import textwrap

import pytest

os.environ["KGEN_CACHE"] = "off"


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a process of its own, which must succeed quietly, and returns what it prints."""

    def run(code, **environment):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(code))
        done = subprocess.run(
            [sys.executable, "-W", "ignore::DeprecationWarning", script],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
