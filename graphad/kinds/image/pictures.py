"""From a file, array or Pillow image to upright 8-bit pixels."""

import os
import warnings
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from graphad.errors import RecordError
from graphad.support.arrays import Array
from graphad.support.files import Location
from graphad.support.limits import MAX_PIXELS

_TOO_LARGE = f"the image has more than the limit of {MAX_PIXELS:,} pixels"


def decode(sample: Any) -> Image.Image:
    """Return the picture in RGB, on white where it is transparent, or raise ``RecordError``."""
    if isinstance(sample, str | os.PathLike):
        return _open(sample)
    picture = sample if isinstance(sample, Image.Image) else _from_array(np.asarray(sample))
    return _as_rgb(picture)


def resized(picture: Image.Image, side: int) -> Array:
    """Return uint8 pixels of shape (3, side, side)."""
    return np.asarray(picture.resize((side, side), Image.Resampling.BICUBIC)).transpose(2, 0, 1)


def _open(path: Location) -> Image.Image:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path) as picture:
                first = _as_rgb(picture)
                # A camera's further frames are previews of the first.
                first.info["pages"] = (
                    getattr(picture, "n_frames", 1) if picture.format != "MPO" else 1
                )
                return first
    except RecordError:
        raise
    except Image.DecompressionBombError:
        raise RecordError(_TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        cause = "not an image that Pillow knows" if os.path.getsize(path) else "empty"
        raise RecordError(f"the file is {cause}") from None
    except (OSError, SyntaxError, ValueError, TypeError, EOFError) as error:
        raise RecordError(f"the image cannot be read: {error}") from None


def _as_rgb(picture: Image.Image) -> Image.Image:
    if picture.width * picture.height > MAX_PIXELS:
        raise RecordError(_TOO_LARGE)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip these to white.
        values = np.asarray(picture)
        picture = _from_array(values if picture.mode == "F" else values.astype(np.uint16))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def _from_array(pixels: Array) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4) and pixels.shape[0] in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    if not shaped or not pixels.size or pixels.dtype.kind not in "buif":
        raise RecordError(
            f"an image is an array of numbers with 1, 3 or 4 channels, not {pixels.dtype} "
            f"of shape {pixels.shape}"
        )
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    if pixels.dtype == np.uint16:
        pixels = pixels / 257
    elif pixels.dtype.kind in "bf" and pixels.max() <= 1:
        pixels = pixels * 255.0
    if not (pixels.min() >= 0 and pixels.max() <= 255):
        raise RecordError("pixel values must be finite and run from 0 to 1, or from 0 to 255")
    return Image.fromarray(np.rint(pixels).astype(np.uint8))
