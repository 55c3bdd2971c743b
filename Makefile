# Each target sets up what it needs; see docs/building.md.
PRESET ?= release
BUILD := build/$(PRESET)
TOOLS := $(CURDIR)/.env/bin
CMAKE := $(TOOLS)/cmake
PYTHON := $(TOOLS)/python
BUILD_PACKAGES := .env/.build-packages
TEST_PACKAGES := .env/.test-packages
BENCH_PACKAGES := .env/.bench-packages
LINT_PACKAGES := .tools/lint/.packages
BENCH = $(PYTHON) bench/compare.py
LINT = $(TOOLS)/python scripts/lint.py --build $(BUILD)
.DEFAULT_GOAL := all
include cmake/gpu.mk
WERROR := $(if $(CI),ON,OFF)
PREFIX ?= $(HOME)/.local
TORCH ?= 2.16
DIST ?= dist
WHEEL_VENV := build/wheel-$(TORCH)/venv

.PHONY: all demo install uninstall package python wheel wheel-tests docs test unit-tests program-tests bench bench-accelerate bench-predict format lint clean

all: $(BUILD_PACKAGES)
	@$(call build,OFF,fovea)

demo: all
	@scripts/demo.sh

install: $(BUILD_PACKAGES)
	@$(call build,OFF,all)
	@scripts/install.sh $(BUILD) "$(PREFIX)"

uninstall:
	@scripts/install.sh --remove "$(PREFIX)"

package: .tools/package/.packages
	.tools/package/bin/rattler-build build --recipe packaging/recipe.yaml --channel conda-forge \
	  --output-dir build/package --no-build-id $(PACKAGE_FLAGS)

docs: python
	bin/fovea options > build/options.md
	mv build/options.md docs/options.md
	$(PYTHON) scripts/python_functions.py $(BUILD)/python/fovea/native/fovea_engine.so > build/functions.py
	mv build/functions.py python/fovea/_functions.py

# Lets .env/bin/python import the package from the build.
python: $(TEST_PACKAGES)
	@$(call build,ON,fovea fovea_engine)
	@$(call link_package)

wheel: .env/.wheel-packages
	$(PYTHON) packaging/make_wheel.py $(TORCH) "$(DIST)"

# The package's tests against that very torch, in a plain virtual environment.
wheel-tests: wheel
	$(PYTHON) -m venv $(WHEEL_VENV)
	$(WHEEL_VENV)/bin/pip uninstall --quiet --yes fovea-train
	$(WHEEL_VENV)/bin/pip install --quiet "$(DIST)"/*-0torch$(subst .,,$(TORCH))-*.whl pytest pytest-xdist
	$(WHEEL_VENV)/bin/pytest tests/python

# The linters take the time in which the program's tests wait.
test: unit-tests $(LINT_PACKAGES)
	nice -n 19 $(LINT) & lint=$$!; $(PYTHON) -m pytest; status=$$?; wait $$lint && exit $$status

unit-tests: build-tests
	$(BUILD)/bin/fovea_tests --gtest_brief=1

program-tests: build-tests
	$(PYTHON) -m pytest

bench: $(TEST_PACKAGES) all
	$(BENCH) $(WORKLOADS)

bench-accelerate: python
	$(BENCH) $(WORKLOADS) --accelerate

bench-predict: $(BENCH_PACKAGES) all
	$(BENCH) $(WORKLOADS) --predict

.PHONY: sanitize fuzz
TARGETS ?= pickle safetensors checkpoint table split boxes dicom bmp tiff volume nnunet npy
FUZZ_SECONDS ?= 300
# The environment's addr2line gives the reports their line numbers.
SANITIZED := PATH="$$PATH:$(CURDIR)/.env/x86_64-conda-linux-gnu/bin" \
  ASAN_OPTIONS=allow_addr2line=1 UBSAN_OPTIONS=print_stacktrace=1 \
  LSAN_OPTIONS=suppressions=$(CURDIR)/tests/leak_suppressions.txt

sanitize: $(TEST_PACKAGES)
	@$(call build_sanitized,fovea_tests)
	$(SANITIZED) build/sanitize/bin/fovea_tests --gtest_brief=1

fuzz: $(TEST_PACKAGES)
	@$(call build_sanitized,fovea_fuzz)
	@$(SANITIZED) scripts/fuzz.sh $(FUZZ_SECONDS) $(TARGETS)

build_sanitized = $(CMAKE) --preset sanitize --log-level=WARNING -DFOVEA_TESTS=ON >/dev/null && \
	$(CMAKE) --build --preset sanitize --target $(1)

format: $(TEST_PACKAGES) $(LINT_PACKAGES)
	$(TOOLS)/python scripts/lint.py --fix

lint: build-tests $(LINT_PACKAGES)
	$(LINT)

clean:
	rm -rf bin build dist

.PHONY: build-tests
build-tests: $(TEST_PACKAGES)
	@$(call build,ON,all)
	@$(call link_package)

.env/.build-packages: env/build.txt
	@scripts/environment.sh env/build.txt
	@touch $@

.env/.test-packages: env/test.txt env/test-pypi.txt .env/.build-packages
	@scripts/environment.sh env/build.txt env/test.txt
	@$(TOOLS)/python -m pip install --quiet --root-user-action=ignore -r env/test-pypi.txt
	@touch $@

.env/.wheel-packages: env/wheel.txt .env/.build-packages
	@scripts/environment.sh env/build.txt env/wheel.txt
	@touch $@

.env/.bench-packages: env/bench-pypi.txt .env/.test-packages
	@$(TOOLS)/python -m pip install --quiet --root-user-action=ignore --no-deps -r env/bench-pypi.txt
	@touch $@

.tools/%/.packages: env/%.txt
	@scripts/environment.sh --prefix $(@D) $<
	@touch $@

link_package = for site in .env/lib/python3.*/site-packages; do echo $(CURDIR)/$(BUILD)/python > $$site/fovea.pth; done

# $(call build,with tests,target)
build = $(CMAKE) --preset $(PRESET) -B $(BUILD) --log-level=WARNING $(CMAKE_OPTIONS) \
	  -DFOVEA_TESTS=$(1) -DFOVEA_WERROR=$(WERROR) >/dev/null && \
	$(CMAKE) --build $(BUILD) --target $(2) && \
	mkdir -p bin && ln -sf ../$(BUILD)/bin/fovea bin/fovea
