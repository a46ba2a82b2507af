# Every target creates .venv and installs what it needs. `make demo PYTHON=python3.12` picks the Python.
PYTHON ?= python3

INSTALL := .venv/bin/pip install -c constraints.txt -e
REQUIREMENTS := pyproject.toml constraints.txt

.PHONY: help demo test test-slow lint

help:
	@echo "make demo       Train on a synthetic shop and serve it"
	@echo "make test       Run the tests, against a real Redis too"
	@echo "make test-slow  Run the slow ones: failovers, a full disk, S3, the API schema, deployment and the lowest versions"
	@echo "make lint       Check style, formatting, types and the direction of imports"

demo: .venv/.installed
	.venv/bin/pasbr demo

test: .venv/.installed-dev
	tests/with-redis.sh .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-slow: .venv/.installed-slow
	tests/with-redis.sh tests/with-tools.sh .venv/bin/pytest -m slow

lint: .venv/.installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/basedpyright
	.venv/bin/lint-imports --no-cache

# pip is the last thing that venv writes, so a half-made environment is made again.
.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "pasbr needs Python 3.11 or newer. Name one with PYTHON=, as in: make demo PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: $(REQUIREMENTS) | .venv/bin/pip
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: $(REQUIREMENTS) | .venv/bin/pip
	$(INSTALL) '.[dev,dgl]'
	@touch $@ .venv/.installed

.venv/.installed-slow: .venv/.installed-dev
	$(INSTALL) '.[slow-tests]'
	@touch $@
