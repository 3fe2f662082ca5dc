"""Weights by name, from one safetensors file or several shards."""

import copy
from pathlib import Path
from typing import Self

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from earmark.errors import ModelLoadError


class Checkpoint:
    """`checkpoint / "encoder"` narrows to a module; `checkpoint["weight"]` reads a tensor."""

    def __init__(self, folder: Path) -> None:
        self._prefix = ""
        self._files: dict[str, Path] = {}
        for path in sorted(folder.glob("*.safetensors")):
            try:
                with safe_open(path, "np") as shard:
                    self._files |= dict.fromkeys(shard.keys(), path)
            except SafetensorError as error:
                raise ModelLoadError(f"{path} is damaged ({error}). Download it again.") from error
        if not self._files:
            raise ModelLoadError(f"{folder} has no .safetensors file.")

    def __truediv__(self, module: str | int) -> Self:
        narrowed = copy.copy(self)
        narrowed._prefix = f"{self._prefix}{module}."
        return narrowed

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._files

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise ModelLoadError(f"The checkpoint lacks the tensor {self._prefix + name}.")
        # Opened anew each time, so that pages already read do not stay resident.
        with safe_open(self._files[self._prefix + name], "np") as shard:
            return np.asarray(shard.get_tensor(self._prefix + name), dtype=np.float32)

    def get(self, name: str) -> np.ndarray | None:
        return self[name] if name in self else None  # noqa: SIM401
