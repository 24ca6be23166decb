"""Hand a large state to new processes through files, so that they share its arrays."""

import mmap
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

_SMALLEST_SHARED = 2**20


@dataclass(frozen=True)
class SavedState:
    """A pickle, which may hold closures, and a file for each large array that it refers to."""

    pickled: Path
    arrays: list[Path]

    @staticmethod
    def of(state: object, folder: Path) -> "SavedState":
        saved = SavedState(folder / "state", [])

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _SMALLEST_SHARED:
                return True
            saved.arrays.append(path := folder / str(len(saved.arrays)))
            path.write_bytes(buffer.raw())
            return False

        saved.pickled.write_bytes(cloudpickle.dumps(state, 5, stays_inside))
        return saved

    def load(self) -> Any:
        return pickle.loads(self.pickled.read_bytes(), buffers=map(_mapped, self.arrays))


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
