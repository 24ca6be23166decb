PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/plain
	$(BIN)/graphad demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist worksteal $(TESTS)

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

# Compiling every installed module takes minutes, and the tests import few of them. Those few
# must be cached, or each process that a test starts would compile them again.
unexport PYTHONDONTWRITEBYTECODE
.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
	touch $@ .venv/plain
