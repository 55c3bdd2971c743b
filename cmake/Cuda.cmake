# Adds the headers of CUDA and NCCL to fovea_libtorch. Nothing is compiled for the device.
if(NOT LIBTORCH_torch_cuda)
  message(FATAL_ERROR "The LibTorch in ${libtorch_prefix} has no CUDA; see docs/gpu.md.")
endif()

# A wheel's own libraries lie beside it. The toolkit has the few headers that those leave out.
file(GLOB cuda_prefixes ${libtorch_prefix}/../nvidia/*)
list(APPEND cuda_prefixes ${libtorch_prefix} $ENV{CUDA_HOME} /usr/local/cuda /usr)
foreach(header cuda_runtime.h crt/host_defines.h cublas_v2.h cusparse.h cusolverDn.h nv/target nccl.h)
  string(MAKE_C_IDENTIFIER CUDA_${header} folder)
  find_path(${folder} ${header} HINTS ${cuda_prefixes}
    PATH_SUFFIXES include include/cccl targets/x86_64-linux/include NO_DEFAULT_PATH)
  if(NOT ${folder})
    message(FATAL_ERROR "${header} was not found; set CUDA_HOME to the CUDA toolkit's folder.")
  endif()
  target_include_directories(fovea_libtorch SYSTEM INTERFACE ${${folder}})
endforeach()

find_library(LIBTORCH_c10_cuda c10_cuda PATHS ${libtorch_prefix}/lib NO_DEFAULT_PATH REQUIRED)
find_library(CUDA_runtime NAMES libcudart.so.13 libcudart.so.12 cudart HINTS ${cuda_prefixes}
  PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH REQUIRED)
target_link_libraries(fovea_libtorch INTERFACE ${LIBTORCH_c10_cuda} ${CUDA_runtime})

# Sources ask __has_include for this marker.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/cuda/fovea_has_cuda.h CONTENT "")
target_include_directories(fovea_libtorch INTERFACE ${PROJECT_BINARY_DIR}/cuda)
