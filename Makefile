PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
JARS := tests/cluster/target/dependency

.PHONY: demo test test-hadoop test-install lint bench bench-hadoop

demo: $(VENV)/.has-report
	$(BIN)/mrlink predict data_samples/follows.tsv --score ppr --top-k 3 --explain

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto

test-hadoop: $(VENV)/.has-test $(JARS)
	$(BIN)/python -m tests.cluster.machines $(BIN)/pytest -m hadoop --durations 0

test-install: $(VENV)/.has-test
	$(BIN)/pytest -n auto -m install

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(SUITES)

bench-hadoop: $(VENV)/.has-spark $(JARS)
	$(BIN)/python -m tests.cluster.machines $(BIN)/python -m benchmarks $(or $(SUITES),cluster)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/.has-%
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(JARS): tests/cluster/pom.xml
	@command -v mvn >/dev/null || { echo "The test cluster needs Maven and Java 17: apt install maven openjdk-17-jdk-headless"; exit 1; }
	rm -rf $@
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies || { rm -rf $@; exit 1; }
