# Each target sets up what it needs; see docs/building.md.
PRESET ?= release
BUILD := build/$(PRESET)
TOOLS := $(CURDIR)/.env/bin
WERROR := $(if $(CI),ON,OFF)

.PHONY: all demo test unit-tests program-tests bench format lint clean

all: .env/.build-packages
	@$(call build,OFF,fovea)

demo: all
	@scripts/demo.sh

test: lint unit-tests program-tests

unit-tests: build-tests
	$(BUILD)/bin/fovea_tests --gtest_brief=1

program-tests: build-tests
	$(TOOLS)/python -m pytest

bench: .env/.test-packages all
	$(TOOLS)/python bench/compare.py $(WORKLOADS)

format: .env/.test-packages
	$(TOOLS)/python scripts/lint.py --fix

lint: build-tests
	$(TOOLS)/python scripts/lint.py --build $(BUILD)

clean:
	rm -rf bin build

.PHONY: build-tests
build-tests: .env/.test-packages
	@$(call build,ON,all)

.env/.build-packages: env/build.txt
	@scripts/environment.sh env/build.txt
	@touch $@

.env/.test-packages: env/test.txt .env/.build-packages
	@scripts/environment.sh env/build.txt env/test.txt
	@touch $@

# $(call build,with tests,target)
build = $(TOOLS)/cmake --preset $(PRESET) --log-level=WARNING \
	  -DFOVEA_TESTS=$(1) -DFOVEA_WERROR=$(WERROR) >/dev/null && \
	$(TOOLS)/cmake --build --preset $(PRESET) --target $(2) && \
	mkdir -p bin && ln -sf ../$(BUILD)/bin/fovea bin/fovea
