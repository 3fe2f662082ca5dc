"""Transcribe whole clips with a peer, for `earmark eval --transcripts` to score."""

import argparse
import json
from pathlib import Path

from faster_whisper import decode_audio

import peers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["reference", "sherpa-onnx", "faster-whisper"])
    parser.add_argument("model", help="a hub name for `reference`, else the peer's folder")
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--limit", type=int, help="take the first clips of each manifest")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--score", type=float, default=1.5, help="sherpa-onnx's hotword score")
    args = parser.parse_args()

    transcribe = {
        "reference": lambda: peers.reference(args.model, args.threads),
        "sherpa-onnx": lambda: peers.sherpa_onnx(args.model, args.threads, args.score),
        "faster-whisper": lambda: peers.faster_whisper(args.model, args.threads),
    }[args.peer]()
    with args.out.open("w", encoding="utf-8") as out:
        for manifest in args.manifests:
            for line in manifest.read_text("utf-8").splitlines()[: args.limit]:
                clip = json.loads(line)
                audio = decode_audio(str(manifest.parent / clip["audio"]))
                text = transcribe(audio, clip.get("keyterms", []))
                print(json.dumps({"id": clip["id"], "text": text}), file=out, flush=True)


if __name__ == "__main__":
    main()
