# {fmt} without its compiled library. `make headers` copies this beside the headers.
if(NOT TARGET fmt::fmt)
  get_filename_component(fmt_headers ${CMAKE_CURRENT_LIST_DIR}/../../../include ABSOLUTE)
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_include_directories(fmt::fmt INTERFACE ${fmt_headers})
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
endif()
