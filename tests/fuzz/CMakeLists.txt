option(FOVEA_FUZZER "Build fovea_fuzz, which needs Clang and the sanitizers" OFF)

# Every build of the tests compiles these, and the unit tests replay their seeds.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_library(fovea_fuzz_targets STATIC ${sources})
target_include_directories(fovea_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fovea_fuzz_targets PUBLIC fovea_tasks_segment)
fovea_use_libtorch(fovea_fuzz_targets)
fovea_join_sources(fovea_fuzz_targets 8)
target_compile_options(fovea_fuzz_targets PRIVATE -O1)
set_source_files_properties(entry.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(FOVEA_FUZZER)
  # Only the layers with parsers guide the search: in the kernels this would just be slow.
  foreach(layer base base_zip_codecs weights weights_pytorch io io_codecs data_study train
                tasks_segment)
    target_compile_options(fovea_${layer} PRIVATE
      -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endforeach()
  # main() is libFuzzer's, and finds entry.cpp in the library.
  add_executable(fovea_fuzz ${PROJECT_BINARY_DIR}/pch.cpp)
  target_link_libraries(fovea_fuzz PRIVATE fovea_fuzz_targets)
  target_link_options(fovea_fuzz PRIVATE -fsanitize=fuzzer)
endif()
