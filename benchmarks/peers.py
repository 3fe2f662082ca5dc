"""Other people's recognizers, each behind one call: 16 kHz samples and terms in, text out.

`models` is a folder of the peers' converted models; docs/performance.md gives the recipes.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

Peer = Callable[[np.ndarray, Sequence[str]], str]


def reference(repository: str, threads: int) -> Peer:
    """transformers in fp32 with greedy search: what our graphs must equal."""
    import torch
    import transformers

    torch.set_num_threads(threads)
    config = transformers.AutoConfig.from_pretrained(repository)
    model = getattr(transformers, config.architectures[0]).from_pretrained(repository).eval()
    processor = transformers.AutoProcessor.from_pretrained(repository)
    options = {"language": "en"} if config.model_type == "whisper" else {}

    @torch.inference_mode()
    def transcribe(audio: np.ndarray, terms: Sequence[str]) -> str:
        inputs = processor(audio, sampling_rate=16000, return_tensors="pt")
        if config.model_type == "wav2vec2":
            return processor.batch_decode(model(**inputs).logits.argmax(-1))[0]
        output = model.generate(**inputs, **options)
        tokens = getattr(output, "sequences", output)
        return processor.batch_decode(tokens, skip_special_tokens=True)[0]

    return transcribe


def onnx_asr(models: str, threads: int, spin: bool = True) -> Peer:
    import onnx_asr
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "0" if spin else "1")
    model = onnx_asr.load_model(
        "nemo-conformer-tdt",
        Path(models, "parakeet-tuned"),
        quantization="int8",
        sess_options=options,
    )
    return lambda audio, terms: model.recognize(audio)


def sherpa_onnx(models: str, threads: int, score: float = 1.5) -> Peer:
    import sherpa_onnx

    folder = Path(models, "parakeet-tuned")
    recognizer = sherpa_onnx.OfflineRecognizer.from_transducer(
        encoder=str(folder / "encoder-model.int8.onnx"),
        decoder=str(folder / "decoder.int8.onnx"),
        joiner=str(folder / "joiner.int8.onnx"),
        tokens=str(folder / "vocab.txt"),
        bpe_vocab=str(folder / "bpe.vocab"),
        model_type="nemo_transducer",
        modeling_unit="bpe",
        decoding_method="modified_beam_search",
        hotwords_score=score,
        num_threads=threads,
    )

    def transcribe(audio: np.ndarray, terms: Sequence[str]) -> str:
        stream = recognizer.create_stream("/".join(terms) or None)
        stream.accept_waveform(16000, audio)
        recognizer.decode_stream(stream)
        return stream.result.text

    return transcribe


def faster_whisper(folder: str, threads: int, beam_size: int = 1, workers: int = 1) -> Peer:
    from faster_whisper import WhisperModel

    model = WhisperModel(folder, compute_type="int8", cpu_threads=threads, num_workers=workers)

    def transcribe(audio: np.ndarray, terms: Sequence[str]) -> str:
        segments, _ = model.transcribe(
            audio,
            language="en",
            beam_size=beam_size,
            without_timestamps=True,
            hotwords=", ".join(terms) or None,
        )
        return "".join(segment.text for segment in segments)

    return transcribe


def pyctcdecode(repository: str, threads: int, beam_size: int = 8) -> Peer:
    """transformers' wav2vec2 with pyctcdecode's hotwords."""
    import torch
    import transformers
    from pyctcdecode import build_ctcdecoder

    torch.set_num_threads(threads)
    model = transformers.Wav2Vec2ForCTC.from_pretrained(repository).eval()
    processor = transformers.AutoProcessor.from_pretrained(repository)
    vocabulary = processor.tokenizer.get_vocab()
    labels = sorted(vocabulary, key=vocabulary.get)

    @torch.inference_mode()
    def transcribe(audio: np.ndarray, terms: Sequence[str]) -> str:
        logits = model(**processor(audio, sampling_rate=16000, return_tensors="pt")).logits[0]
        hotwords = [term.upper() for term in terms]
        return build_ctcdecoder(labels).decode(logits.numpy(), beam_size, hotwords=hotwords)

    return transcribe
