"""Tell a file's format by its name and first bytes, and refuse by name those not read."""

import re

from graphad.errors import InputError
from graphad.readers.graphs.edge_lists import EDGE_LIST_SUFFIXES
from graphad.readers.streams import InputFile

IMAGE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
    ".pbm",
    ".pnm",
    ".jfif",
    ".jpe",
)
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
BY_SUFFIX = {
    **dict.fromkeys((".sdf", ".sd", ".mol"), "sdf"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".cyjs"), "json"),
    **dict.fromkeys(EDGE_LIST_SUFFIXES, "edgelist"),
    **dict.fromkeys(IMAGE_SUFFIXES, "images"),
    **dict.fromkeys((".g6", ".s6", ".graph6", ".sparse6"), "graph6"),
    **dict.fromkeys((".paj", ".pajek"), "pajek"),
    **{
        f".{name}": name
        for name in (
            "graphml",
            "gml",
            "gexf",
            "adjlist",
            "mtx",
            "npy",
            "npz",
            "mat",
            "mol2",
            "arff",
        )
    },
    ".bin": "cifar",
}
_COMMENTS = rb"(?:\s*[%#].*\n)*+\s*"
_BY_START = {
    "idx": rb"\0\0\x08",
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d",
    "mtx": rb"%%MatrixMarket",
    "graph6": rb">>(graph|sparse)6<<",
    "pajek": _COMMENTS + rb"(?i:\*(vertices|network)\b)",
    "arff": _COMMENTS + rb"(?i:@relation\s)",
    "mol2": _COMMENTS + rb"@<TRIPOS>",
    "gml": _COMMENTS + rb"((Creator|Version) .*\s+)*graph\s*\[",
    "adjlist": rb"#.*\n# GMT ",
    "graphml": rb"(?s:.{0,2000})<graphml",
    "gexf": rb"(?s:.{0,2000})<gexf",
    "json": rb"\s*(\{|\[\s*\{)",
}
_AS_TABLE, _AS_GRAPH, _AS_SDF = (
    "CSV with a header, or Parquet",
    "GraphML or an edge table",
    "SDF or SMILES",
)
# What each is called, what to save it as instead, its suffixes, and how it starts.
_NOT_READ: list[tuple[str, str, str, bytes | None]] = [
    ("a Zeek log", _AS_TABLE, "", rb"#separator "),
    ("a W3C log", _AS_TABLE, "", rb"(#.*\n)*?#Fields: "),
    ("a packet capture", _AS_TABLE, ".pcap .pcapng", rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4"),
    (
        "a pickle, which could run code",
        f"{_AS_TABLE}, or {_AS_GRAPH}",
        ".pkl .pickle .gpickle .joblib .pt .pth",
        rb"\x80[\x02-\x05]",
    ),
    ("a Feather or Arrow file", _AS_TABLE, ".feather .arrow", rb"ARROW1|FEA1"),
    ("an HDF5 file", _AS_TABLE, ".h5 .hdf5 .h5ad", rb"\x89HDF"),
    ("an SQLite database", _AS_TABLE, "", rb"SQLite format"),
    ("an R data file", _AS_TABLE, ".rds .rdata .rda", None),
    ("a Stata, SPSS or SAS file", _AS_TABLE, ".dta .sav .sas7bdat .xpt", None),
    ("an Avro or ORC file", _AS_TABLE, ".avro .orc", None),
    (
        "a LIBSVM file",
        _AS_TABLE,
        ".libsvm .svm .svmlight",
        rb"([-+\d.]+( \d+:[-+\d.eE]+){2,} ?\r?\n){2}",
    ),
    ("YAML", _AS_TABLE, ".yaml .yml", None),
    ("a document", _AS_TABLE, ".pdf .doc .docx .pptx .rtf", rb"%PDF-"),
    ("a Cytoscape SIF file", _AS_GRAPH, ".sif", None),
    (
        "a Graphviz DOT file",
        _AS_GRAPH,
        ".dot .gv",
        rb'\s*(strict )?(di)?graph( +("[^"\n]*"|\w+))?\s*\{',
    ),
    ("a GDF file", _AS_GRAPH, ".gdf", rb"nodedef>"),
    ("a LEDA graph", _AS_GRAPH, ".gw .lgr", _COMMENTS + rb"LEDA\.GRAPH"),
    ("a UCINET DL file", _AS_GRAPH, ".dl", rb"(?i:dl\s+n\s*=)"),
    ("a DIMACS graph", _AS_GRAPH, ".dimacs .col .clq .gr", rb"(c\b.*\n)*p [a-z]+ +\d+ +\d+"),
    ("a METIS, TGF, LGL or Tulip graph", _AS_GRAPH, ".metis .tgf .lgl .tlp", None),
    ("RDF", f"{_AS_GRAPH}, or {_AS_SDF}", ".ttl .nt .rdf .owl", rb"@prefix |\$RDFILE"),
    (
        "a PDB or CIF structure",
        _AS_SDF,
        ".pdb .pdbqt .cif .mmcif",
        rb"(HEADER|COMPND|HETATM|ATOM  ) {2,}",
    ),
    ("an XYZ file, which has no bonds", _AS_SDF, ".xyz", None),
    ("a ChemDraw, Marvin, CML or Maestro file", _AS_SDF, ".cdx .cdxml .mrv .cml .mae .maegz", None),
    ("a reaction file", _AS_SDF, ".rxn", rb"\$RXN"),
    ("a file of sequences", _AS_SDF, ".fasta .fa .fastq", None),
    (
        "XML or HTML of a sort that graphad does not read",
        f"{_AS_TABLE}, or {_AS_GRAPH}",
        "",
        rb"(?i:\s*<(\?xml|!doctype|html|table))",
    ),
]


def detect_format(file: InputFile, otherwise: str = "csv") -> str:
    head = file.head[:16_384].removeprefix(b"\xef\xbb\xbf")
    if head.startswith(b"PK") and b"graphad.json" in head[:64]:
        raise InputError(f"{file.name}: this is a model, where data was expected")
    if head[257:265].startswith((b"ustar\0", b"ustar  \0")):
        raise InputError(f"{file.name}: this is a tar archive; unpack it first")
    by_start = next((name for name, start in _BY_START.items() if re.match(start, head)), None)
    if file.suffix in BY_SUFFIX:
        # Network Repository names its MatrixMarket files .edges, and its edge lists .mtx.
        is_either = BY_SUFFIX[file.suffix] in ("mtx", "edgelist")
        return ("mtx" if by_start == "mtx" else "edgelist") if is_either else BY_SUFFIX[file.suffix]
    if by_start and (file.suffix not in (".csv", ".tsv") or by_start == "idx"):
        return by_start
    for title, remedy, suffixes, start in _NOT_READ:
        if file.suffix in suffixes.split() or (start and re.match(start, head)):
            raise InputError(f"{file.name}: this is {title}; save it as {remedy}")
    is_table = file.suffix in (".csv", ".tsv") or head.startswith((b"PAR1", *WORKBOOK_STARTS))
    return "sdf" if b"\nM  END" in file.head and not is_table else otherwise
