"""The user's own checkpoints, and the one message for each way that loading can fail."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import earmark
from earmark.errors import ModelLoadError, ModelNotFound
from earmark.models.catalogue import CATALOGUE
from tests.models.checkpoints import sound


def edit_config(**changes):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text()) | changes
        kept = {key: value for key, value in config.items() if value is not None}
        (folder / "config.json").write_text(json.dumps(kept))

    return edit


def remove(pattern):
    return lambda folder: next(folder.glob(pattern)).unlink()


def overwrite(name, text):
    return lambda folder: (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("whisper", remove("config.json"), "has no config.json"),
        ("whisper", remove("tokenizer.json"), "lacks tokenizer.json"),
        ("whisper", remove("*.safetensors"), "has no .safetensors"),
        ("whisper", overwrite("config.json", "[]"), "Cannot read .*config.json"),
        ("whisper", overwrite("model.safetensors", "version 1"), "is damaged"),
        ("whisper", edit_config(model_type="bert"), "'bert'. Supported: .*whisper"),
        ("whisper", edit_config(d_model=None), "lack 'd_model'"),
        ("whisper", edit_config(decoder_layers=3), "lacks the tensor model.decoder.layers.2"),
        ("whisper", edit_config(decoder_attention_heads=3), "Cannot load"),
        ("moonshine", overwrite("tokenizer.json", "{}"), "Cannot load"),
        ("qwen", remove("model-00002-*"), "lacks the tensor"),
        ("wav2vec2", remove("vocab.json"), "lacks vocab.json"),
        ("wav2vec2", remove("preprocessor_config.json"), "preprocessor_config.json"),
        ("wav2vec2", edit_config(add_adapter=True), "adapter"),
    ],
)
def test_a_faulty_folder_gets_one_clear_message(name, damage, message, random_folder, tmp_path):
    folder = shutil.copytree(random_folder(name), tmp_path / "mine")
    damage(folder)
    with pytest.raises(ModelLoadError, match=message) as caught:
        earmark.load(folder, cache_dir=tmp_path / "cache")
    assert "\n" not in caught.value.message


def test_an_unknown_name_lists_the_catalogue():
    with pytest.raises(ModelNotFound, match="whisper-base"):
        earmark.load("whisper-huge")


def test_a_failed_download_ends_the_server_with_one_message(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "EARMARK_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "earmark", "serve", "--port", "0", "--model", "whisper-tiny"]
    run = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert run.returncode == 1
    assert "Could not download openai/whisper-tiny" in run.stderr
    assert "Traceback" not in run.stderr


def test_a_config_from_transformers_4_gives_the_same_model(random_folder, random_model, tmp_path):
    folder = shutil.copytree(random_folder("moonshine-base"), tmp_path / "old")
    edit_config(rope_parameters=None, rope_theta=1e4, partial_rotary_factor=0.6)(folder)
    with earmark.load(folder, precision="fp32", cache_dir=tmp_path / "cache") as recognizer:
        models = recognizer.borrower.model, random_model("moonshine-base")
        old, new = (model.encode(sound(8_000)).decoder.logprobs for model in models)
    assert old == pytest.approx(new, abs=1e-5)


def test_every_model_is_pinned_or_says_that_it_has_not_been_run():
    for name, listing in CATALOGUE.items():
        assert (len(listing.revision) == 40) != bool(listing.note or listing.family.note), name
