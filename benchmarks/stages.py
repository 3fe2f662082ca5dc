"""Where Parakeet's time goes on one core, and the memory that building its graphs takes."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import earmark
from benchmarks.common import Item, arguments, items
from earmark.audio.files import AudioFile
from earmark.models.base import Query
from earmark.models.loading import default_cache_dir, prepare
from earmark.pipeline.file import cut_channels


def build_peak_megabytes(model: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        pull = [sys.executable, "-m", "earmark", "pull", model, "--cache-dir", scratch]
        subprocess.run(pull, check=True, capture_output=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10


def stage_seconds(name: str, work: list[Item]) -> Counter[str]:
    spent, recognizer = Counter[str](), earmark.load(name, threads=1)
    model = recognizer.borrower.model

    def timed(stage: str, job: Callable[..., Any], *inputs: Any) -> Any:
        began = time.perf_counter()
        result = job(*inputs)
        spent[stage] += time.perf_counter() - began
        return result

    for item in work:
        blocks = timed("decoding the audio", list, AudioFile(item.file))
        graph = recognizer.with_keyterms(item.terms[100]).borrower.bias.graph
        for _, cut in timed("VAD", list, cut_channels(blocks, 500)):
            encoded = timed("encoder", model.encode, cut.audio)
            timed("greedy search", model.decode, encoded, Query())
            timed("or beam search, 100 terms", model.decode, encoded, Query(graph, 8))
    return spent


def operator_microseconds(name: str) -> Counter[str]:
    """Of the encoder, on segments of 6 s."""
    _, folder = prepare(name, "int8", default_cache_dir())
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_profiling = 1, True
        options.profile_file_prefix = f"{scratch}/profile"
        session = onnxruntime.InferenceSession(folder / "encoder.onnx", options)
        for _ in range(30):
            session.run(None, {"power": np.random.default_rng(0).random((600, 257), np.float32)})
        events = json.loads(Path(session.end_profiling()).read_bytes())
    spent = Counter[str]()
    for event in events:
        if event["cat"] == "Node":
            spent[event["args"]["op_name"]] += event["dur"]
    return spent


def main() -> None:
    args = arguments(__doc__).parse_args()
    print(f"Peak MB while building: {build_peak_megabytes(args.model)}")
    work = items(args)
    for stage, seconds in stage_seconds(args.model, work).items():
        print(f"{stage:28}{1000 * seconds / sum(item.seconds for item in work):5.1f} ms a second")
    operators = operator_microseconds(args.model)
    for name, microseconds in operators.most_common(6):
        print(f"  {name:26}{microseconds / operators.total():5.0%} of the encoder")


if __name__ == "__main__":
    main()
