# Finds LibTorch in a conda prefix, the official archive or a PyTorch wheel, as fovea_libtorch.
# TorchConfig.cmake is not used: it demands Protobuf and a CUDA toolkit, and we need neither.
find_path(LIBTORCH_INCLUDE_DIR ATen/ATen.h PATH_SUFFIXES include REQUIRED)
get_filename_component(libtorch_prefix ${LIBTORCH_INCLUDE_DIR} DIRECTORY)

add_library(fovea_libtorch INTERFACE)
target_include_directories(fovea_libtorch SYSTEM INTERFACE
  ${LIBTORCH_INCLUDE_DIR} ${LIBTORCH_INCLUDE_DIR}/torch/csrc/api/include)

foreach(name torch_cpu c10)
  find_library(LIBTORCH_${name} ${name} HINTS ${libtorch_prefix}/lib REQUIRED)
  target_link_libraries(fovea_libtorch INTERFACE ${LIBTORCH_${name}})
endforeach()

# Nothing names this library's symbols; loading it registers the CUDA operators.
find_library(LIBTORCH_torch_cuda torch_cuda PATHS ${libtorch_prefix}/lib NO_DEFAULT_PATH)
if(LIBTORCH_torch_cuda)
  target_link_libraries(fovea_libtorch INTERFACE
    "-Wl,--push-state,--no-as-needed,${LIBTORCH_torch_cuda},--pop-state")
endif()
