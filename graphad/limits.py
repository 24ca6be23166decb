"""Stated limits on input. Past one, the record or file is refused; nothing is cut."""

MAX_LINE_CHARACTERS = 1_000_000
MAX_SMILES_CHARACTERS = 20_000
MAX_ATOMS = 2_000
MAX_RINGS = 250
MAX_NODES = 1_000_000
MAX_EDGES = 5_000_000
MAX_UNPACKED_BYTES = 16 * 2**30
# A stream may be of any length, but real data never packs this tightly.
MAX_COMPRESSION_RATIO = 200
UNCHECKED_STREAM_BYTES = 256 * 2**20
MAX_IN_MEMORY_BYTES = 2 * 2**30
MAX_PIXELS = 64_000_000
MAX_VERDICTS = 5_000
