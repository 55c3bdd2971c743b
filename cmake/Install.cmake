# What `cmake --install` puts under the prefix; see docs/install.md.
include(CMakePackageConfigHelpers)

# One shared library serves both public targets, so that a program needs to know of no codec, and
# may use both with one allocator and one cache.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/library.cpp CONTENT "")
add_library(fovea_library SHARED ${PROJECT_BINARY_DIR}/library.cpp)
foreach(layer base nn weights data train predict)
  target_sources(fovea_library PRIVATE $<TARGET_OBJECTS:fovea_${layer}>)
endforeach()
target_link_libraries(fovea_library PRIVATE fovea_predict)
set_target_properties(fovea_library PROPERTIES OUTPUT_NAME fovea
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(FOVEA_ENVIRONMENT)
  # scripts/install.sh puts the libraries there, so that nothing refers to the checkout.
  set(paths "$ORIGIN/../lib/fovea/env/lib")
  set(FOVEA_LIBRARY_PREFIXES "\${fovea_prefix}/lib/fovea/env")
  if(LIBTORCH_ROOT)
    list(PREPEND paths ${LIBTORCH_ROOT}/lib)
  endif()
  set_target_properties(fovea fovea_library PROPERTIES
    INSTALL_RPATH "${paths}" INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
else()
  set_target_properties(fovea fovea_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  get_filename_component(FOVEA_LIBRARY_PREFIXES ${LIBTORCH_INCLUDE_DIR} DIRECTORY)
  list(APPEND FOVEA_LIBRARY_PREFIXES ${CMAKE_PREFIX_PATH})
endif()
install(TARGETS fovea fovea_library RUNTIME DESTINATION bin LIBRARY DESTINATION lib)

configure_file(cmake/FoveaConfig.cmake.in find_package/FoveaConfig.cmake @ONLY)
write_basic_package_version_file(find_package/FoveaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/find_package/ DESTINATION lib/cmake/Fovea)

install(CODE "set(fovea_program \"$<TARGET_FILE:fovea>\")")
install(SCRIPT cmake/InstallGenerated.cmake)

install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/fovea)
install(DIRECTORY docs examples recipes DESTINATION share/fovea)
