import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["sources.md", "mappings.md"])
def test_the_examples_run(tmp_path, name):
    page = (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    runners = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    printed = ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language in ("json", "text"):
            assert code == printed
        else:
            command, env = [*runners[language], code], os.environ | {"PATH": path}
            printed = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
            assert printed
