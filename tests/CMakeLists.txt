find_package(GTest REQUIRED)

add_subdirectory(fuzz)

# One program for all layers, as each program pays for loading LibTorch.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(fovea_tests ${sources})
target_include_directories(fovea_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fovea_tests PRIVATE fovea_cli fovea_fuzz_targets GTest::gtest_main)
fovea_use_libtorch(fovea_tests)
fovea_join_sources(fovea_tests 10)
# Tests run briefly, so compiling them quickly is worth more than optimising them.
target_compile_options(fovea_tests PRIVATE -O1)

# Each *_probe.cpp is a small program that shows library results to a Python oracle.
file(GLOB_RECURSE probes CONFIGURE_DEPENDS *_probe.cpp)
foreach(source ${probes})
  get_filename_component(probe ${source} NAME_WE)
  add_executable(${probe} ${source})
  target_link_libraries(${probe} PRIVATE fovea_predict fovea_cli)
  fovea_use_libtorch(${probe})
  target_compile_options(${probe} PRIVATE -O1)
endforeach()

# The program as FOVEA_CODECS=OFF makes it.
add_executable(fovea_without_codecs ${PROJECT_SOURCE_DIR}/src/fovea/cli/main.cpp)
fovea_take_layers(fovea_without_codecs)
