"""What is installed, and how."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from pgrecall.config import VARIABLES, load_settings, variable_for

ROOT = Path(__file__).parents[1]
INSTALLED_AS = {
    "pgrecall": "pgrecall",
    "indexer": "pgrecall/indexer",
    "server": "pgrecall/server",
    "sql": "pgrecall/sql",
}


def test_the_wheel_holds_every_source_and_data_file_and_nothing_else(tmp_path):
    # A copy, so that the checkout gets no build folder, and an old one adds nothing.
    expected = set()
    for folder, package in INSTALLED_AS.items():
        copy = shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected |= {f"{package}/{path.relative_to(copy).as_posix()}" for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    built = subprocess.run([sys.executable, "-P", "-m", "build", "--wheel", tmp_path], capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_example_settings_name_every_setting_set_none_and_are_valid(tmp_path):
    example = (ROOT / ".env.example").read_text()
    assert all(line.startswith("#") for line in example.splitlines() if line)
    assert set(re.findall(r"^#((?!POSTGRES_)\w+)=", example, re.MULTILINE)) == set(map(variable_for, VARIABLES))
    (tmp_path / "all.env").write_text(re.sub(r"^#(?=\w+=)", "", example, flags=re.MULTILINE))
    assert not load_settings(env_file=tmp_path / "all.env").warnings


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_explains_a_python_that_is_too_old(tmp_path):
    python = tmp_path / "python3"
    python.write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.2\n')
    python.chmod(0o755)
    command = ["make", "run", f"PYTHON={python}", f"VENV={tmp_path / 'venv'}"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode != 0 and "needs Python 3.11 to 3.14" in result.stderr and "3.9.2" in result.stderr
    assert not (tmp_path / "venv").exists()
