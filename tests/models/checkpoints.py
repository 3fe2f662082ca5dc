"""Small checkpoints in each publisher's layout, with seeded random weights.

scripts/record_references.py runs them through transformers, and records its outputs together with
the config that it writes and the tensors that it expects. The tests make the same files from that.
"""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

RECORDED = Path(__file__).parent / "recorded"
# From the shortest segment to the longest, and none a whole number of frames between.
LENGTHS = (1_600, 21_931, 148_777, 480_000)
STEPS = 8
VOCABULARY = 272

QWEN_CONTEXT = "A talk."
# For the Whisper cases: the start, English, transcribe, and no timestamps.
WHISPER_START = [257, 258, 261, 264]


class Case(NamedTuple):
    architecture: str
    config: dict
    files: dict
    dtype: type = np.float32
    shards: int = 1


def _tokenizer(vocabulary, special, **parts):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [{"id": id, "content": text, "special": True, **flags} for text, id in special.items()]
    model = {
        "type": "BPE",
        "vocab": vocabulary,
        "merges": [],
        "byte_fallback": "<0x41>" in vocabulary,
    }
    return {"tokenizer.json": {"version": "1.0", "added_tokens": added, "model": model, **parts}}


def _byte_level(special):
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    chars = [*map(chr, visible), *map(chr, range(0x100, 0x200 - len(visible)))]
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    vocabulary = {char: id for id, char in enumerate(chars)}
    added = {text: id for id, text in enumerate(special.split(), 256)}
    return _tokenizer(vocabulary, added, pre_tokenizer=level, decoder=level)


def _sentencepiece():
    special = {"<unk>": 0, "<s>": 1, "</s>": 2}
    tokens = [*special, *(f"<0x{byte:02X}>" for byte in range(256)), *"▁etaoinshrdlu"]
    meta = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    vocabulary = {token: id for id, token in enumerate(tokens)}
    return _tokenizer(vocabulary, special, pre_tokenizer=meta, decoder=meta)


def _whisper(generation, dtype, **config):
    special = (
        "<|endoftext|> <|startoftranscript|> <|en|> <|fr|> <|translate|> <|transcribe|> "
        "<|startofprev|> <|nospeech|> <|notimestamps|> <|0.00|>"
    )
    ids = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 256)
    sizes = {"d_model": 32, "encoder_ffn_dim": 48, "decoder_ffn_dim": 40, "encoder_layers": 2}
    config |= {"vocab_size": VOCABULARY, "decoder_start_token_id": 257, **ids, **sizes}
    config |= {"encoder_attention_heads": 2, "decoder_attention_heads": 4}
    files = _byte_level(special) | {"generation_config.json": generation}
    return Case("WhisperForConditionalGeneration", config, files, dtype)


def _wav2vec2(normalize, **config):
    tokens = ["<pad>", "<s>", "</s>", "<unk>", *"|ETAONIHSRDLUMWCFGYPBVK'XJQZ"]
    config |= {"hidden_size": 32, "intermediate_size": 48, "conv_dim": [16] * 6 + [24]}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 4, "num_conv_pos_embedding_groups": 2}
    files = {
        "vocab.json": {token: id for id, token in enumerate(tokens)},
        "tokenizer_config.json": {},
        "preprocessor_config.json": {"do_normalize": normalize},
    }
    return Case("Wav2Vec2ForCTC", config, files)


def _layers(width, heads, **more):
    sizes = {"hidden_size": width, "intermediate_size": 48, "num_hidden_layers": 2}
    return {**sizes, "num_attention_heads": heads, **more}


def _rope(theta, **more):
    return {"rope_parameters": {"rope_type": "default", "rope_theta": theta, **more}}


def _moonshine(width, **config):
    config |= {"vocab_size": VOCABULARY, "hidden_size": width, "intermediate_size": 48}
    for half in ("encoder", "decoder"):
        config |= {f"{half}_num_hidden_layers": 2, f"{half}_num_attention_heads": 2}
    return Case("MoonshineForConditionalGeneration", config, _sentencepiece())


def _moonshine_streaming(encoder, **config):
    config |= {"vocab_size": VOCABULARY, "encoder_config": encoder}
    config["num_key_value_heads"] = config["num_attention_heads"]
    encoder["sliding_windows"] = [[16, 4], [16, 0]]
    return Case("MoonshineStreamingForConditionalGeneration", config, _sentencepiece())


def _qwen(dtype, shards, tied):
    special = (
        "<|endoftext|> <|im_start|> <|im_end|> <|audio_start|> <|audio_end|> <|audio_pad|> "
        "<asr_text>"
    )
    audio = {"d_model": 32, "encoder_layers": 2, "encoder_attention_heads": 2}
    audio |= {"encoder_ffn_dim": 48, "downsample_hidden_size": 4, "output_dim": 40}
    text = _layers(40, 4, num_key_value_heads=2, head_dim=16, vocab_size=VOCABULARY, **_rope(1e6))
    config = {"audio_config": audio, "text_config": text | {"tie_word_embeddings": tied}}
    config |= {"audio_token_id": 261, "tie_word_embeddings": tied}
    return Case("Qwen3ASRForConditionalGeneration", config, _byte_level(special), dtype, shards)


def _parakeet(**encoder):
    encoder |= _layers(32, 2, num_key_value_heads=2, num_mel_bins=128, subsampling_conv_channels=8)
    config = {"encoder_config": encoder, "decoder_hidden_size": 24}
    config |= {"vocab_size": VOCABULARY + 1, "blank_token_id": VOCABULARY}
    return Case("ParakeetForTDT", config, _sentencepiece())


CASES = {
    "whisper": _whisper({"alignment_heads": [[0, 1], [1, 3]]}, np.float32, decoder_layers=2),
    # Like large-v3-turbo: more mel bins, fewer decoder layers, half precision.
    "whisper-turbo": _whisper({}, np.float16, decoder_layers=1, num_mel_bins=128),
    "whisper-english": _whisper({"is_multilingual": False}, np.float32, decoder_layers=1),
    "wav2vec2": _wav2vec2(True, num_conv_pos_embeddings=16),
    # Like the large checkpoints and XLS-R.
    "wav2vec2-large": _wav2vec2(
        False,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        conv_bias=True,
        num_conv_pos_embeddings=15,
    ),
    "qwen": _qwen(ml_dtypes.bfloat16, shards=3, tied=True),
    "qwen-untied": _qwen(np.float32, shards=1, tied=False),
    "moonshine": _moonshine(36, pad_head_dim_to_multiple_of=8),
    # An odd number of rotated channels.
    "moonshine-base": _moonshine(52, **_rope(1e4, partial_rotary_factor=0.6)),
    "moonshine-streaming": _moonshine_streaming(
        _layers(40, 2, num_key_value_heads=2), **_layers(40, 2)
    ),
    # The encoder is wider than the decoder, and its heads are grouped and do not fill its width.
    "moonshine-streaming-medium": _moonshine_streaming(
        _layers(44, 4, num_key_value_heads=2, head_dim=8),
        **_layers(32, 2, **_rope(1e4, partial_rotary_factor=0.5)),
    ),
    "parakeet": _parakeet(attention_bias=False, convolution_bias=False, scale_input=False),
    "parakeet-biased": _parakeet(attention_bias=True, convolution_bias=True, scale_input=True),
}


def sound(length):
    """Gliding tones in noise, with swells."""
    time, random = np.arange(length) / 16_000, np.random.RandomState(length)
    tones = sum(np.sin(2 * np.pi * (hertz * time + 9 * np.sin(3 * time))) for hertz in (190, 1300))
    mixed = (0.1 * tones + 0.03 * random.standard_normal(length)) * (1.1 + np.sin(5 * time))
    return mixed.astype(np.float32)


def some_rows(array):
    """Evenly spread, the first and the last among them: enough to compare, small to keep."""
    return array[np.linspace(0, len(array) - 1, 16).round().astype(int)]


def _tensor(name, shape):
    # RandomState's streams are frozen, where a Generator's may change with numpy's version.
    noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if len(shape) > 1:
        return noise * 1.5 / np.sqrt(np.prod(shape[1:]))
    return 0.1 * noise + name.endswith(("weight", "running_var"))


def write_checkpoint(folder, case, config, shapes):
    folder.mkdir(parents=True)
    for name, content in {"config.json": config, **case.files}.items():
        (folder / name).write_text(json.dumps(content))
    names = [f"model-{n:05}-of-{case.shards:05}.safetensors" for n in range(1, case.shards + 1)]
    names = names if case.shards > 1 else ["model.safetensors"]
    places = {tensor: names[at % case.shards] for at, tensor in enumerate(shapes)}
    for name in names:
        mine = [tensor for tensor in shapes if places[tensor] == name]
        tensors = {each: np.asarray(_tensor(each, shapes[each]), case.dtype) for each in mine}
        save_file(tensors, folder / name, {"format": "pt"})
    if case.shards > 1:
        index = {"metadata": {}, "weight_map": places}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return folder


def recorded(name):
    with np.load(RECORDED / f"{name}.npz") as file:
        return dict(file)


def checkpoint(name, parent):
    """The folder that the recording of this name was made from."""
    config, shapes = json.loads(recorded(name)["layout"].item())
    return write_checkpoint(parent / name, CASES[name], config, shapes)
