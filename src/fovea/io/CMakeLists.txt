fovea_layer(io TORCH USES fovea_base)

# Declares the option FOVEA_<name>. When it is on, finds the package and links its targets.
# The sources see the macro FOVEA_HAS_<name> as 1 or 0.
#   fovea_optional_library(<name> <help> PACKAGE <find_package arguments>...
#                          LINK <target>... SOURCES <file>...)
function(fovea_optional_library name help)
  cmake_parse_arguments(PARSE_ARGV 2 library "" "" "PACKAGE;LINK;SOURCES")
  option(FOVEA_${name} "${help}" ON)
  if(FOVEA_${name})
    find_package(${library_PACKAGE} REQUIRED)
    target_link_libraries(fovea_io PRIVATE ${library_LINK})
  endif()
  set_property(SOURCE ${library_SOURCES} APPEND PROPERTY
    COMPILE_DEFINITIONS FOVEA_HAS_${name}=$<BOOL:${FOVEA_${name}}>)
endfunction()
