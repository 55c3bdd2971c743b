cmake_minimum_required(VERSION 3.24)
project(Fovea VERSION 0.2.0 LANGUAGES C CXX)

option(FOVEA_TESTS "Build the tests and the examples" OFF)
option(FOVEA_PYTHON "Build the Python package, as the tests do too" OFF)
option(FOVEA_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Libraries compile side by side instead of waiting for those that they link.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

include(cmake/LibTorch.cmake)
include(cmake/Layers.cmake)
include(cmake/Codecs.cmake)

# Each layer includes only those before it.
foreach(layer base kernels nn weights io data train infer onnx score report workflow tasks predict cli)
  add_subdirectory(src/fovea/${layer})
endforeach()

if(FOVEA_PYTHON OR FOVEA_TESTS)
  add_subdirectory(src/fovea/python)
endif()

# The names that an installation gives, for a project that adds this tree as a subdirectory.
add_library(Fovea::predict ALIAS fovea_predict)
add_library(Fovea::train ALIAS fovea_train)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(FOVEA_TESTS)
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
