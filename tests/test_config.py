import os

import pytest

from pgrecall import config
from pgrecall.config import load_settings
from pgrecall.errors import SettingError
from tests.support.repositories import write

LAYERS = (
    "etc/config.toml",
    "home/config.toml",
    "app/.pgrecall/config.toml",
    "app/.pgrecall/config.local.toml",
    "home/.env",
    "clone/.env",
    "given.env",
)


@pytest.fixture
def load(tmp_path, monkeypatch):
    write(tmp_path, {"clone/indexer/cli.py": "", "app/.git/HEAD": "", "app/src/a.py": "", "given.env": ""})
    monkeypatch.setattr(config, "SYSTEM_CONFIG", tmp_path / "etc/config.toml")
    monkeypatch.setattr(config, "CLONE", tmp_path / "clone")

    def load(files=None, **environ):
        write(tmp_path, files or {})
        environ = {"PGRECALL_HOME": str(tmp_path / "home")} | environ
        return load_settings(tmp_path / "app/src", tmp_path / "given.env", environ)

    return load


def test_each_layer_beats_those_before_it(load):
    assert load().max_tokens == 1500
    for tokens, layer in enumerate(LAYERS, 101):
        name = "max_tokens" if layer.endswith(".toml") else "PGRECALL_MAX_TOKENS"
        assert load({layer: f"{name}={tokens}\n"}).max_tokens == tokens
    assert load(PGRECALL_MAX_TOKENS="200").max_tokens == 200
    assert load(PGRECALL_MAX_TOKENS="").max_tokens == 107


def test_the_tests_are_isolated_from_the_clones_and_the_systems_settings(load):
    files = {"clone/.env": "MISTRAL_API_KEY=real\n", "etc/config.toml": 'database_url = "postgresql:///real"\n'}
    usual, isolated = load(files), load(PGRECALL_ISOLATED=os.environ["PGRECALL_ISOLATED"])
    assert (usual.embedder, usual.database_url) == ("mistral", "postgresql:///real")
    assert (isolated.embedder, isolated.database_url) == ("local", None)
    assert "real" not in repr(usual).replace(str(usual.data_dir.parent), "")


REPOSITORY_SETTINGS = {"max_file_size", "force_include", "max_tokens", "encoding"}


@pytest.mark.parametrize("key", sorted(config.PARSERS.keys() - REPOSITORY_SETTINGS))
def test_a_repository_cannot_set(load, key):
    before = getattr(load(), key)
    settings = load({"app/.pgrecall/config.local.toml": f'{key} = "x"', "app/.env": f"{config.variable_for(key)}=x"})
    assert getattr(settings, key) == before and "a repository can't set it" in settings.warnings[0]


def test_a_home_called_dot_pgrecall_is_not_taken_for_a_projects(tmp_path):
    write(tmp_path, {".pgrecall/config.toml": 'embedder = "none"\n', "notes/a.md": ""})
    environ = {"PGRECALL_HOME": str(tmp_path / ".pgrecall"), "PGRECALL_ISOLATED": "1"}
    settings = load_settings(tmp_path / "notes", environ=environ)
    assert (settings.embedder, settings.warnings) == ("none", ())


def test_a_relative_path_in_a_file_starts_at_that_file(load, tmp_path):
    settings = load({"home/config.toml": 'postgres_bin = "bin"\n', "given.env": "PGRECALL_CACHE_DIR=cache\n"})
    assert (settings.postgres_bin, settings.cache_dir) == (tmp_path / "home/bin", tmp_path / "cache")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_are_read_as_any_editor_saves_them(load, encoding, newline):
    files = {
        "home/config.toml": 'max_file_size = "8 MB"\n# café\n',
        "home/.env": "export PGRECALL_EMBEDDER = 'Ollama' # café\n\nMISTRAL_API_KEY=a$b#c\n",
    }
    settings = load({name: text.replace("\n", newline).encode(encoding) for name, text in files.items()})
    assert (settings.max_file_size, settings.embedder, settings.mistral_api_key) == (8 << 20, "ollama", "a$b#c")


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("home/config.toml", "database_url = postgresql://me:hunter2@db", "not valid TOML"),
        ("home/config.toml", "max_tokens = " + "9" * 5000, "not valid TOML"),
        ("home/config.toml", "max_tokens = true", "whole number"),
        ("home/config.toml", "max_file_size = -1", "use a size"),
        ("home/config.toml", "force_include = [1]", "must be text"),
        ("home/config.toml", "cache_dir = 1", "must be text"),
        ("home/.env", "\n\nMISTRAL_API_KEY hunter2", "Line 3"),
        ("home/.env", 'MISTRAL_API_KEY="hunter2', "Line 1"),
        ("home/.env", "MISTRAL_API_KEY=“hunter2”", "copy it again"),
        ("home/.env", "PGRECALL_DATABASE_URL=mysql://me:hunter2@db", "postgresql://"),
        ("home/.env", "PGRECALL_EMBEDDING_DIMENSIONS=4001", "1 to 4000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_setting_names_its_file_and_no_secret(load, file, text, expected):
    with pytest.raises(SettingError) as error:
        load({file: text})
    assert expected in str(error.value) and file in str(error.value)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("file", "text", "hint"),
    [
        ("home/config.toml", 'embeder = "none"', "Closest: embedder"),
        ("home/config.toml", 'PGRECALL_EMBEDDER = "none"', "Closest: embedder"),
        ("home/config.toml", '[pgrecall]\nembedder = "none"', "top level"),
        ("home/.env", "PGRECALL_EMBEDER=none", "Closest: PGRECALL_EMBEDDER"),
        ("home/.env", "mistral_api_key=abc", "Closest: MISTRAL_API_KEY"),
    ],
)
def test_a_misspelt_setting_is_not_silently_ignored(load, file, text, hint):
    (warning,) = load({file: text}).warnings
    assert hint in warning
