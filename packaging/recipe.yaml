# The conda package, for rattler-build. `make package` builds it into build/package.
package:
  name: fovea
  version: 0.2.0

source:
  path: ..

build:
  number: 0
  script:
    - >-
      cmake -S . -B build -G Ninja ${CMAKE_ARGS} -DCMAKE_BUILD_TYPE=Release
      -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" -DCMAKE_INSTALL_PREFIX="${PREFIX}"
    - cmake --build build --parallel "${CPU_COUNT}"
    - cmake --install build

requirements:
  build:
    - clangxx_linux-64 21.*
    # The oldest glibc that the package runs on.
    - sysroot_linux-64 2.28.*
    - cmake 4.*
    - ninja 1.13.*
  host:
    - libtorch 2.13.* cpu_mkl*
    - fmt 12.*
    - libhwy 1.4.*
    - libjpeg-turbo 3.*
    - libpng 1.*
    - libtiff 4.*
    - giflib 5.*
    - openjpeg 2.*
    - charls 2.*
    - libdeflate 1.*
    - zlib 1.*
    - libitk 5.4.*
    - libitk-devel 5.4.*
    - highfive 3.*
    - tomlplusplus 3.*
    - nlohmann_json 3.*
    - pugixml 1.*
    - yaml-cpp 0.8.*
    - libzip 1.*
    - libcurl 8.*
    - xxhash 0.8.*
    - icu 78.*
    - openssl 3.*
    - liblzf 3.*
    - libcrc32c 1.*
    # Linked through the above, and named so that the package is pinned to them.
    - hdf5
    - llvm-openmp
  run:
    # Its own run export takes any build, which on a machine with a GPU is the one with CUDA.
    - libtorch 2.13.* cpu_mkl*
    # The headers of Fovea::train include it.
    - nlohmann_json 3.*
  ignore_run_exports:
    from_package: [highfive, tomlplusplus, xxhash]

tests:
  - package_contents:
      files:
        - include/fovea/predict/models.h
        - lib/cmake/Fovea/FoveaConfig.cmake
        - share/bash-completion/completions/fovea
  - script:
      - fovea --version
      - fovea example classify data
      - fovea train classify --config data/recipe.toml --steps 2 --out run
      - fovea predict run data/images --out predictions.csv
      - fovea export run --out model.onnx

about:
  summary: Trains and runs models on scientific and medical images; the program and the C++ library
  license: Apache-2.0
  license_file: LICENSE
