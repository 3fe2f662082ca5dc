"""Build hook: take Silero VAD's ONNX file and licence out of its makers' wheel.

Depending on `silero-vad` itself would install PyTorch, which the ONNX file does not need.
"""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VERSION = "6.3"
SHA256 = "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90"
FOLDER = "service/earmark/audio/silero"
MEMBERS = {
    "silero_vad/data/silero_vad_16k_sequence.onnx": f"vad-{VERSION}.onnx",
    f"silero_vad-{VERSION}.dist-info/licenses/LICENSE": "LICENSE",
}


class FetchVad(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, FOLDER)
        build_data["artifacts"] += [f"/{FOLDER}/{name}" for name in MEMBERS.values()]
        if all((folder / name).exists() for name in MEMBERS.values()):
            return
        with tempfile.TemporaryDirectory() as scratch:
            download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "-d", scratch]
            subprocess.run(
                [sys.executable, "-m", "pip", *download, f"silero-vad=={VERSION}"], check=True
            )
            [wheel] = Path(scratch).iterdir()
            if hashlib.sha256(wheel.read_bytes()).hexdigest() != SHA256:
                raise RuntimeError(f"{wheel.name} does not have the pinned SHA-256")
            folder.mkdir(exist_ok=True)
            with zipfile.ZipFile(wheel) as archive:
                for member, name in MEMBERS.items():
                    (folder / name).write_bytes(archive.read(member))
