PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTHONS ?= python3.12 python3.13 python3.14
ON_ALL_CORES := --numprocesses auto --maxprocesses 4 --dist loadfile
BUILD_RUNTIME := import runner.managed.compiler.machine_code as code; code.runtime_build()
# These fork at every turn, which takes three times as long once the other tests have been imported.
FORKING := tests/coordinator tests/loader tests/managed tests/python_batches
# The tests of what differs between versions of Python. None of them starts Ray.
BY_VERSION := tests/cpython tests/loader tests/snapshots tests/purity/test_obstacles.py \
	--ignore tests/loader/test_calls.py --ignore tests/loader/test_notebook.py \
	tests/coordinator/test_own_items.py \
	tests/coordinator/test_iterators.py tests/coordinator/test_files.py \
	tests/ops/test_bytearrays.py tests/ops/test_records.py tests/ops/test_random.py \
	tests/managed/test_programs.py::test_constructs tests/managed/test_containers.py \
	tests/managed/test_decimals.py::test_under_the_usual_context tests/managed/test_files.py::test_a_reader_that_python_has_made \
	tests/managed/test_formats.py::test_patterns tests/coordinator/test_teardown.py \
	tests/managed/test_library.py::test_statistics tests/managed/test_library.py::test_keys_as_sets \
	tests/managed/test_library.py::test_no_class_seems_patched_as_it_comes \
	tests/managed/test_library.py::test_other_libraries tests/managed/test_main_block.py::test_endings

.PHONY: install install-versions test test-long test-avx2 test-s3 test-versions lint demo fuzz fuzz-managed faults test-elastic test-hosts bench bench-streams

# Where Python may not write bytecode, each run would otherwise compile runner's own source.
# The managed runtime is compiled now, and not beside the first script that needs it.
install: $(VENV)/installed
	@$(BIN)/python -m compileall -q runner
	@$(BIN)/python -c "$(BUILD_RUNTIME)"

$(VENV)/installed: pyproject.toml setup.py constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test: install
	$(BIN)/pytest $(ON_ALL_CORES) $(FORKING)
	$(BIN)/pytest $(ON_ALL_CORES) $(addprefix --ignore ,$(FORKING))

test-long: install
	$(BIN)/pytest -m long

# LLVM takes other paths without AVX-512, which a host that has it would never try.
test-avx2: install
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt \
		$(BIN)/pytest $(ON_ALL_CORES) tests/kernels tests/roles tests/fuzz --ignore tests/fuzz/hidden_state

# Needs micromamba, for MinIO's server. The tests start it on loopback.
test-s3: install $(VENV)/s3
	PATH=$(abspath $(VENV))/s3/bin:$$PATH $(BIN)/pytest tests/spec/test_places.py -k 's3 or keys'

$(VENV)/s3:
	micromamba create --quiet --yes --prefix $(abspath $@) -c conda-forge minio-server

# Each of PYTHONS gets an environment of its own.
install-versions:
	set -e; for python in $(PYTHONS); do \
		venv=$(VENV)/versions/$$(basename $$python); \
		if ! test -x $$venv/bin/pytest; then \
			$$python -m venv $$venv; \
			$$venv/bin/pip install --quiet --constraint constraints.txt --editable . numba pytest pytest-xdist; \
		fi; \
		$$venv/bin/python -m compileall -q runner; \
		$$venv/bin/python -c "$(BUILD_RUNTIME)"; \
	done

# They share one cache of kernels.
test-versions: install-versions
	set -e; for python in $(PYTHONS); do \
		RUNNER_CACHE_DIR=$(abspath $(VENV))/versions/kernels \
			$(VENV)/versions/$$(basename $$python)/bin/pytest $(ON_ALL_CORES) $(BY_VERSION); \
	done

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

demo: install
	@$(BIN)/python benchmarks/demo.py jobs/mandelbrot.py

bench: install
	$(BIN)/python benchmarks/speed.py --ray --chart
	for part in bounds others scripts python_batches files passes growth scale sweeps; do $(BIN)/python benchmarks/$$part.py || exit; done

# It writes 4 GB to the temporary folder.
bench-streams: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python benchmarks/streams.py
	$(BIN)/python benchmarks/big_csv.py

fuzz: install
	RUNNER_FUZZ_PROGRAMS=5000 $(BIN)/pytest tests/fuzz tests/kernels/test_elementary.py

fuzz-managed: install
	RUNNER_FUZZ_PROGRAMS=2000 RUNNER_FUZZ_SHORT=20000 RUNNER_FUZZ_SCALE=30 $(BIN)/pytest tests/managed
	RUNNER_FUZZ_PROGRAMS=500 RUNNER_FUZZ_MANAGED=1 $(BIN)/pytest tests/fuzz/hidden_state/test_hidden_state.py

faults: install
	$(BIN)/python -m tests.trials.faults 200

test-elastic: install
	$(BIN)/pytest -s tests/trials/elastic.py

# Needs root, and Debian's iproute2, vde-switch, vde-wirefilter, munge and slurm-wlm.
test-hosts: install
	$(BIN)/pytest -v tests/trials/hosts.py
