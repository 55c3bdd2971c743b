# Finds LibTorch in a conda prefix, the official archive or a PyTorch wheel, as fovea_libtorch.
# TorchConfig.cmake is not used: it demands Protobuf and a CUDA toolkit, and we need neither.
set(LIBTORCH_ROOT "" CACHE PATH "A LibTorch to prefer to the one on CMAKE_PREFIX_PATH")
if(LIBTORCH_ROOT)
  find_path(LIBTORCH_INCLUDE_DIR ATen/ATen.h PATHS ${LIBTORCH_ROOT}/include NO_DEFAULT_PATH REQUIRED)
  # Ahead of the environment, which has a LibTorch too.
  include_directories(BEFORE SYSTEM ${LIBTORCH_INCLUDE_DIR})
  string(PREPEND CMAKE_EXE_LINKER_FLAGS "-Wl,-rpath,${LIBTORCH_ROOT}/lib ")
  # A wheel brings the headers of its own {fmt}, without the library.
  add_compile_definitions(FMT_HEADER_ONLY)
endif()
find_path(LIBTORCH_INCLUDE_DIR ATen/ATen.h PATH_SUFFIXES include REQUIRED)
get_filename_component(libtorch_prefix ${LIBTORCH_INCLUDE_DIR} DIRECTORY)

# Clang 18 and later name this older form of const_data_ptr() otherwise than LibTorch's GCC did.
file(STRINGS ${LIBTORCH_INCLUDE_DIR}/ATen/core/TensorBase.h older_form REGEX "is_const_v<T>, int> = 0")
if(older_form AND CMAKE_CXX_COMPILER_ID MATCHES Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18)
  add_compile_options(-fclang-abi-compat=17)
endif()

add_library(fovea_libtorch INTERFACE)
target_include_directories(fovea_libtorch SYSTEM INTERFACE
  ${LIBTORCH_INCLUDE_DIR} ${LIBTORCH_INCLUDE_DIR}/torch/csrc/api/include)

foreach(name torch_cpu c10)
  find_library(LIBTORCH_${name} ${name} PATHS ${libtorch_prefix}/lib NO_DEFAULT_PATH)
  find_library(LIBTORCH_${name} ${name} REQUIRED)
  target_link_libraries(fovea_libtorch INTERFACE ${LIBTORCH_${name}})
endforeach()

# Loading this library registers the CUDA operators, so it is kept even if no symbol is named.
find_library(LIBTORCH_torch_cuda torch_cuda PATHS ${libtorch_prefix}/lib NO_DEFAULT_PATH)
if(LIBTORCH_torch_cuda)
  target_link_libraries(fovea_libtorch INTERFACE
    "-Wl,--push-state,--no-as-needed,${LIBTORCH_torch_cuda},--pop-state")
endif()

option(FOVEA_CUDA "Record steps and use NCCL, which needs CUDA's headers" OFF)
if(FOVEA_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
endif()
