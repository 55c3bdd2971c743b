option(FOVEA_HIGHWAY "Build the fast CPU kernels, which need Highway" ON)

if(FOVEA_HIGHWAY)
  find_package(hwy REQUIRED)
  fovea_layer(kernels USES fovea_base)
  target_link_libraries(fovea_kernels PRIVATE hwy::hwy)
  # Kernels are always optimised: unoptimised vector code is slower than ATen.
  target_compile_options(fovea_kernels PRIVATE -O3)
else()
  # A marker file instead of a definition, which would invalidate the precompiled header.
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/off/fovea_highway_is_off.h CONTENT "")
  add_library(fovea_kernels INTERFACE)
  target_include_directories(fovea_kernels INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/off)
  target_link_libraries(fovea_kernels INTERFACE fovea_base)
endif()
