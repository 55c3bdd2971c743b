# The switches for CUDA and for hosts without the environment; see docs/gpu.md.

ifeq ($(CUDA),1)
  LIBTORCH ?= $(shell python3 -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' 2>/dev/null)
  ifeq ($(LIBTORCH),)
    $(error python3 has no PyTorch; give LIBTORCH=<folder of a LibTorch with CUDA>)
  endif
  BUILD := $(BUILD)-cuda
  CMAKE_OPTIONS += -DFOVEA_CUDA=ON -DFOVEA_NCCL=$(if $(filter 0,$(NCCL)),OFF,ON)
  BENCH = python3 bench/compare.py --cuda bf16
endif
CMAKE_OPTIONS += $(if $(LIBTORCH),-DLIBTORCH_ROOT=$(abspath $(LIBTORCH)))

OPTIONAL := CODECS HIGHWAY
ifneq ($(filter-out all $(OPTIONAL),$(WITHOUT)),)
  $(error WITHOUT takes CODECS, HIGHWAY or all. CODECS stands for every codec, such as PNG or HDF5)
endif
CMAKE_OPTIONS += $(foreach part,$(OPTIONAL),-DFOVEA_$(part)=$(if $(filter all $(part),$(WITHOUT)),OFF,ON))

ifeq ($(PRESET),system)
  CMAKE := cmake
  PYTHON := python3
  BUILD_PACKAGES :=
  TEST_PACKAGES :=
  BENCH_PACKAGES :=
  CMAKE_OPTIONS += -DCMAKE_PREFIX_PATH=$(CURDIR)/.headers $(if $(shell command -v ninja),-GNinja)
endif

# The header-only libraries, which are all that `WITHOUT=all` needs beside LibTorch.
.PHONY: headers
headers: .env/.build-packages
	rm -rf .headers
	mkdir -p .headers/include .headers/share/cmake/fmt
	cp -rL $(addprefix .env/include/,fmt nlohmann toml++ unicode xxhash.h) .headers/include
	cp -rL .env/share/cmake/nlohmann_json .headers/share/cmake
	cp cmake/fmt-config.cmake .headers/share/cmake/fmt
