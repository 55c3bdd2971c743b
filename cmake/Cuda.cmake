# Adds the headers of CUDA and NCCL to fovea_libtorch. Nothing is compiled for the device.
if(NOT LIBTORCH_torch_cuda)
  message(FATAL_ERROR "The LibTorch in ${libtorch_prefix} has no CUDA; see docs/gpu.md.")
endif()

# A wheel's own libraries lie beside it. The toolkit has the few headers that those leave out.
file(GLOB cuda_prefixes ${libtorch_prefix}/../nvidia/*)
list(APPEND cuda_prefixes ${libtorch_prefix} $ENV{CUDA_HOME} /usr/local/cuda /usr)
set(cuda_suffixes include include/cccl targets/x86_64-linux/include)
foreach(header cuda_runtime.h crt/host_defines.h cublas_v2.h cusparse.h cusolverDn.h nv/target)
  string(MAKE_C_IDENTIFIER CUDA_${header} folder)
  find_path(${folder} ${header} HINTS ${cuda_prefixes}
    PATH_SUFFIXES ${cuda_suffixes} NO_DEFAULT_PATH)
  if(NOT ${folder})
    message(FATAL_ERROR "${header} was not found; set CUDA_HOME to the CUDA toolkit's folder.")
  endif()
  target_include_directories(fovea_libtorch SYSTEM INTERFACE ${${folder}})
endforeach()

find_library(LIBTORCH_c10_cuda c10_cuda PATHS ${libtorch_prefix}/lib NO_DEFAULT_PATH REQUIRED)
find_library(CUDA_runtime NAMES libcudart.so.13 libcudart.so.12 cudart HINTS ${cuda_prefixes}
  PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH REQUIRED)
target_link_libraries(fovea_libtorch INTERFACE ${LIBTORCH_c10_cuda} ${CUDA_runtime})

# Sources ask __has_include for these markers.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/cuda/fovea_has_cuda.h CONTENT "")
target_include_directories(fovea_libtorch INTERFACE ${PROJECT_BINARY_DIR}/cuda)

option(FOVEA_NCCL "Use NCCL if its header is found; LibTorch must then have it too" ON)
find_path(CUDA_nccl_h nccl.h HINTS ${cuda_prefixes} PATH_SUFFIXES ${cuda_suffixes} NO_DEFAULT_PATH)
if(FOVEA_NCCL AND CUDA_nccl_h)
  # Ahead of the toolkit's folder, whose nccl.h may be of another version than the wheel's.
  target_include_directories(fovea_libtorch SYSTEM BEFORE INTERFACE ${CUDA_nccl_h})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/cuda/fovea_has_nccl.h CONTENT "")
else()
  file(REMOVE ${PROJECT_BINARY_DIR}/cuda/fovea_has_nccl.h)
endif()
if(FOVEA_NCCL AND NOT CUDA_nccl_h)
  message(WARNING "nccl.h was not found, so several GPUs will talk through Gloo, which is slower.")
endif()
