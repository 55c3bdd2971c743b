find_package(Threads REQUIRED)
find_package(nlohmann_json REQUIRED)
# Not <format>: it adds seconds to every file, and GCC before 13 lacks it.
find_package(fmt REQUIRED)

add_library(fovea_flags INTERFACE)
target_include_directories(fovea_flags INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_features(fovea_flags INTERFACE cxx_std_20)
target_link_libraries(fovea_flags INTERFACE Threads::Threads nlohmann_json::nlohmann_json fmt::fmt)
if(LIBTORCH_ROOT)
  file(GLOB libtorch_openmp ${LIBTORCH_ROOT}/lib/libgomp*)
endif()
# Always a target, so that the linter knows how it is compiled.
add_library(fovea_gomp_bridge STATIC EXCLUDE_FROM_ALL cmake/runtime/gomp_bridge.cpp)
target_compile_options(fovea_gomp_bridge PRIVATE -fPIC)
if(libtorch_openmp AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  target_compile_options(fovea_flags INTERFACE -fopenmp)
  target_link_libraries(fovea_flags INTERFACE fovea_gomp_bridge ${libtorch_openmp})
else()
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(fovea_flags INTERFACE OpenMP::OpenMP_CXX)
endif()

# -fPIC for programs too, as they share the precompiled header with the libraries.
add_compile_options(-fPIC -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(FOVEA_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # A precompiled header without a time stamp lets ccache reuse what is compiled against it.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/pch.cpp CONTENT "")
add_library(fovea_pch OBJECT ${PROJECT_BINARY_DIR}/pch.cpp)
target_link_libraries(fovea_pch PUBLIC fovea_flags fovea_libtorch)
target_precompile_headers(fovea_pch PRIVATE <fovea/pch.h>)

function(fovea_use_libtorch target)
  target_link_libraries(${target} PUBLIC fovea_libtorch)
  target_precompile_headers(${target} REUSE_FROM fovea_pch)
endfunction()

# Most of a file's compile time goes to the same LibTorch and JSON templates, so a few files are
# compiled as one. Few enough that an edit still rebuilds quickly.
function(fovea_join_sources target count)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${count})
endfunction()

# The library fovea_<name>, from every source file below the current folder. A subfolder with a
# CMakeLists.txt is a library of its own.
#   fovea_layer(<name> [TORCH] [USES <target>...])
function(fovea_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "TORCH" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|without_codecs)\\.cpp$")
  file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(part ${parts})
    get_filename_component(folder ${part} DIRECTORY)
    file(GLOB_RECURSE own ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${own})
    add_subdirectory(${folder})
  endforeach()
  add_library(fovea_${name} STATIC ${sources})
  set_property(GLOBAL APPEND PROPERTY FOVEA_LAYERS fovea_${name})
  target_link_libraries(fovea_${name} PUBLIC fovea_flags ${layer_USES})
  if(layer_TORCH)
    fovea_use_libtorch(fovea_${name})
    fovea_join_sources(fovea_${name} 16)
  endif()
endfunction()
