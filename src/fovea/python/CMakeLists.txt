# What the package in python/ loads. It registers operators with LibTorch and calls nothing of
# Python's, so one build serves every version of that.
fovea_layer(python TORCH USES fovea_cli fovea_predict)

# The codecs would meet other builds of themselves in a Python process, and only the program reads files.
add_library(fovea_engine SHARED ${PROJECT_SOURCE_DIR}/cmake/runtime/older_libstdcxx.cpp)
fovea_take_layers(fovea_engine WITH_CODECS io_unicode report)
target_link_libraries(fovea_engine PRIVATE fovea_io_unicode fovea_report)
target_link_options(fovea_engine PRIVATE
  -Wl,--no-undefined -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The package as it is imported: its sources, linked, beside what is built.
set(package ${PROJECT_BINARY_DIR}/python/fovea)
set_target_properties(fovea_engine PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${package}/native)
set(sources ${PROJECT_SOURCE_DIR}/python/fovea)
file(GLOB_RECURSE modules RELATIVE ${sources} CONFIGURE_DEPENDS ${sources}/*.py ${sources}/py.typed)
file(GLOB_RECURSE earlier ${package}/*.py)
file(REMOVE ${package}/py.typed ${earlier})
foreach(module ${modules})
  get_filename_component(folder ${package}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder} ${package}/native)
  file(CREATE_LINK ${sources}/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/fovea_program.py ${package}_program.py SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/fovea ${package}/native/fovea SYMBOLIC)

file(STRINGS ${LIBTORCH_INCLUDE_DIR}/torch/headeronly/version.h defines REGEX "define TORCH_VERSION_(MAJOR|MINOR)")
string(REGEX MATCHALL "[0-9]+" numbers "${defines}")
list(JOIN numbers . torch_version)
file(CONFIGURE OUTPUT ${package}/native/build.json
  CONTENT "{\"version\": \"${PROJECT_VERSION}\", \"torch\": \"${torch_version}\"}\n")
