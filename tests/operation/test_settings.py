"""Every setting is a flag and a variable, and is in the manual."""

from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from earmark.api.settings import Settings
from earmark.cli.flags import with_settings
from earmark.errors import InvalidRequest


def parsed(*flags, **env):
    app, seen = typer.Typer(), []

    @app.command()
    @with_settings(Settings)
    def serve(settings):
        seen.append(settings)

    CliRunner().invoke(app, flags, env=env, catch_exceptions=False)
    return seen[0]


def test_flags_win_over_variables():
    env = {"EARMARK_PORT": "1", "EARMARK_API_KEYS": "a, b", "EARMARK_MAX_STREAMS": ""}
    settings = parsed("--port", "2", "--model", "x,y", "--model", "z", "--allow-no-key", **env)
    assert (settings.port, settings.model, settings.allow_no_key) == (2, ["x", "y", "z"], True)
    assert (settings.api_keys, settings.max_streams) == (["a", "b"], None)
    assert "api_keys" not in repr(settings)


def test_a_bad_value_is_refused_by_name():
    with pytest.raises(InvalidRequest, match="max_streams: Input should be greater than 0"):
        parsed(EARMARK_MAX_STREAMS="0")


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []
