PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install test test-avx2 lint demo fuzz bench

# Where Python may not write bytecode, each run would otherwise compile runner's own source.
install: $(VENV)/installed
	@$(BIN)/python -m compileall -q runner

$(VENV)/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test: install
	$(BIN)/pytest

# LLVM takes other paths without AVX-512, which a host that has it would never try.
test-avx2: install
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt \
		$(BIN)/pytest tests/kernels tests/roles tests/fuzz

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

demo: install
	@$(BIN)/python benchmarks/demo.py jobs/mandelbrot.py

bench: install
	$(BIN)/python benchmarks/speed.py --ray --chart
	for part in others scripts passes growth scale; do $(BIN)/python benchmarks/$$part.py || exit; done

fuzz: install
	RUNNER_FUZZ_PROGRAMS=5000 $(BIN)/pytest tests/fuzz
