# Entry points. CMake does the building, and scripts/setup.sh provides what it needs (DEPS=conda|apt|system).
PRESET ?= release
BIN = build/$(PRESET)/bin
WITH = scripts/with.sh
BUILD = $(WITH) build scripts/build.sh $(PRESET)

.PHONY: all demo test bench lint install package package-tarball package-deb test-cluster test-vm clean
.NOTPARALLEL:
.PHONY: fuzz wheel conda python-types reference test-gridengine

all:
	@$(BUILD)

# The README's example.
demo:
	@$(BUILD) sextant
	@rm -rf build/run1
	$(WITH) build $(BIN)/sextant record -o build/run1 --interval 0.1 -- python3 examples/ising.py 40000
	$(WITH) build $(BIN)/sextant job build/run1 --html build/run1.html

test:
	@$(BUILD) all unit_tests fuzzers
	$(WITH) build ctest --test-dir build/$(PRESET) --output-on-failure --no-tests=error
	SEXTANT_BINARY=$(BIN)/sextant $(WITH) test python3 -m pytest -q -n auto --maxprocesses 4

# SUITES=profile runs one suite. BASELINE=path/to/sextant compares with another build. Inputs are kept in build/bench.
SUITES ?= $(patsubst bench/suite_%.py,%,$(wildcard bench/suite_*.py))
bench:
	@$(BUILD) all bench_programs
	@scripts/apt-install.sh time slurm-wlm-hdf5-plugin slurm-client || echo "bench: GNU time and sh5util must be on PATH"
	@status=0; for suite in $(SUITES); do echo; $(WITH) test python3 bench/suite_$$suite.py --bin $(BIN) $(if $(BASELINE),--baseline $(BASELINE)) || status=1; done; exit $$status

FUZZ_SECONDS ?= 600
fuzz:
	@$(WITH) lint,build scripts/build.sh fuzz fuzzers
	scripts/fuzz.sh $(FUZZ_SECONDS) $(TARGETS)

lint:
	@$(WITH) build cmake --preset release -B build/lint -DSEXTANT_TIERED=OFF --log-level=WARNING
	$(WITH) lint scripts/lint.sh

PREFIX ?= /usr/local
install: all
	$(WITH) build cmake --install build/$(PRESET) --strip --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

wheel:
	@python3 packaging/wheel/sextant_build.py build/packages

conda:
	@$(WITH) conda packaging/conda/make.sh build/packages/conda

# After a change to a command's flags.
python-types:
	@$(BUILD) sextant_shared
	PYTHONPATH=build/$(PRESET)/python python3 scripts/python_types.py > python/sextant/_queries.pyi
	$(WITH) lint ruff format --quiet python/sextant/_queries.pyi

# After a change to a flag, a threshold or a column.
reference:
	@$(BUILD) sextant
	python3 scripts/reference.py $(BIN)/sextant

# The .deb is made only where Debian's tools are.
package: package-tarball $(if $(shell command -v dpkg-deb),package-deb)

package-tarball: all
	@$(WITH) build scripts/package.sh tarball build/$(PRESET) build/packages

package-deb:
	@scripts/apt-install.sh dpkg-dev
	@DEPS=apt DEPS_DIR=$(CURDIR)/build/deps-debian $(WITH) build scripts/build.sh debian
	@scripts/package.sh deb build/debian build/packages

# Needs root. Starts a private Slurm cluster, and stops it afterwards.
test-cluster: all
	$(WITH) build,test tests/cluster/run.sh build/$(PRESET)

# The same with Debian's Grid Engine.
test-gridengine: all
	$(WITH) build,test tests/gridengine/run.sh build/$(PRESET)

# Boots an emulated node twice, for real cgroups and NFS. CGROUPS=2 boots only with that version.
test-vm: all
	$(WITH) build,test tests/vm/run.sh build/$(PRESET)

clean:
	rm -rf build
