PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs encoder test test-lowest lint

demo: .venv/plain
	$(BIN)/graphad demo

# Write the reference pages again, and build the manual as site/index.html.
docs: .venv/dev
	$(BIN)/python docs/generate.py
	$(BIN)/mkdocs build --strict

# Rebuild the shipped weights from the data in GRAPHAD_DATA. A stopped run goes on where it was.
encoder: benchmark-runs/pool/tested.smi
	$(BIN)/graphad pretrain benchmark-runs/pool/pool.smi --exclude $< --resume \
		-o graphad/nn/molecules.safetensors

benchmark-runs/pool/tested.smi: | .venv/plain
	$(BIN)/python benchmarks/pretraining_pool.py $(@D)

# Tests run side by side, and a thread that spins while it waits takes the other test's core.
test test-lowest: export OMP_WAIT_POLICY = passive
test test-lowest: export OPENBLAS_THREAD_TIMEOUT = 4
# glibc then keeps freed memory, rather than fault it in again for each batch.
test test-lowest: export MALLOC_MMAP_MAX_ = 0
test test-lowest: export MALLOC_TRIM_THRESHOLD_ = 1000000000

test: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal $(TESTS)

test-lowest: .venv-lowest/dev
	.venv-lowest/bin/pytest -n 2 --dist worksteal $(TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

# Modules are compiled as they are imported. They must then be cached, or each process that a test
# starts would compile them again.
unexport PYTHONDONTWRITEBYTECODE
# uv installs four times as fast. Torch is left to pip, whose settings may name a CPU build.
.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --no-deps -c constraints.txt torch uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e ".[dev]"
	touch $@ .venv/plain

# Each "name>=version" in pyproject.toml becomes "name==version".
.venv-lowest/dev: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	grep -oE '"[a-z][^"]*>=[^"]*"' pyproject.toml | tr -d '"' \
		| sed -E 's/\[.*\]//; s/>=([0-9.]+)[^;]*/==\1/' > .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --quiet --no-compile -c .venv-lowest/lowest.txt -e ".[dev]"
	touch $@
