# Needs Python 3.11 or newer and a package index. Everything else is installed on first use.
PYTHON ?= python3
VENV ?= .venv
# The tests mostly wait, so they use more workers than a small machine has cores.
WORKERS ?= 4
MINUTES ?= 20

# The tests start Python hundreds of times, and must not compile the code each time.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: help test test-slow lint generate demo e2e bench soak tools

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile

test: tools ## Run the unit tests and the quick sandbox tests; ARGS goes to pytest
	$(BIN)/pytest -n $(WORKERS) --dist worksteal -m "not slow" $(ARGS)

test-slow: tools ## Run the tests that `make test` leaves out to stay short
	$(BIN)/pytest -n $(WORKERS) --dist worksteal -m slow $(ARGS)

lint: $(INSTALLED) ## Check style, types and layering
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(INSTALLED) ## Rewrite the CRDs, the plain manifests, the dashboards and the API reference
	$(BIN)/python -m deploy.generate
	$(BIN)/python -m deploy.grafana.generate
	$(BIN)/python docs/generate_api.py >docs/api.md.new && mv docs/api.md.new docs/api.md

demo: $(INSTALLED) ## Watch the operator build a simulated cluster
	@exec $(BIN)/python -m tests.sandbox.demo

e2e: $(INSTALLED) ## Test on the real cluster in KUBECONFIG, with the server image E2E_IMAGE
	@test -n "$$KUBECONFIG" || { echo "Set KUBECONFIG to a cluster that tests may change." >&2; exit 1; }
	@test -n "$$E2E_IMAGE" || { echo "Set E2E_IMAGE to an Aerospike server image." >&2; exit 1; }
	$(BIN)/python -m tests.e2e $(ARGS)

bench: $(INSTALLED) ## Run the benchmarks; ARGS=--help lists the options
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable '.[bench]'
	@# The rows on real servers need what `make e2e` needs, and come first, as a missed target ends the run.
	test -z "$$E2E_IMAGE" || $(BIN)/pytest -qs tests/e2e/bench_*.py
	$(BIN)/python -m tests.bench $(ARGS)

soak: $(INSTALLED) ## Run random fault histories for MINUTES
	$(BIN)/python -m tests.soak --minutes $(MINUTES) $(ARGS)

# Fetched ahead of the tests, so that a slow download cannot time one out.
tools: $(INSTALLED)
	@$(BIN)/python -m tests.sandbox.tools >/dev/null

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: name one with PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable '.[dev]'
	@touch $@
