import json

import pytest
from click.testing import CliRunner

from sim.cli import main


class Command:
    """The command line. A traceback, which is an exception that gets out, fails the test."""

    def __call__(self, line, code=0):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def json(self, line):
        return json.loads(self(f"{line} --json").stdout)

    def error(self, line):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert result.exit_code in (1, 2) and result.stdout == "" and result.stderr.count("Error:") == 1
        return result.stderr


@pytest.fixture
def kernelink(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()
