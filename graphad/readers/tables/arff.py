"""Weka's ARFF, through SciPy."""

import csv
import io

import pandas as pd

from graphad.errors import InputError
from graphad.readers.streams import InputFile


def arff_frame(file: InputFile) -> pd.DataFrame:
    from scipy.io import arff  # Slow to import, and needed for nothing else.

    text = file.whole_text()
    try:
        frame = pd.DataFrame(arff.loadarff(io.StringIO(text))[0])
    except (
        arff.ArffError,
        ValueError,
        NotImplementedError,
        StopIteration,
        LookupError,
        TypeError,
        csv.Error,
    ) as error:
        cause = str(error)[:120] or "it is cut short"
        raise InputError(
            f"{file.name}: SciPy cannot read this ARFF ({cause}); save it as CSV"
        ) from None
    return frame.replace({b"?": None})
