site_name: graphad
site_description: Graph-first anomaly detection for molecules, networks, tables and images
theme:
  name: readthedocs
  # It would fetch its script from another site.
  highlightjs: false
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - tutorials/molecules.md
      - tutorials/graphs.md
      - tutorials/embeddings.md
  - Three questions:
      - piles.md
      - scores.md
      - verdicts.md
  - Guides:
      - inputs.md
      - chemistry.md
      - networks.md
      - cases.md
      - python.md
      - evaluating.md
      - scaling.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/terms.md
      - glossary.md
      - compatibility.md
  - Background:
      - methods.md
      - encoder.md
      - benchmarks.md
      - performance.md
      - architecture.md
