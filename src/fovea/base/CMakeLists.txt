fovea_layer(base)

# All are used as headers only.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(ICU_INCLUDE_DIR unicode/utf8.h REQUIRED)
target_include_directories(fovea_base SYSTEM PRIVATE
  ${TOML_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR} ${ICU_INCLUDE_DIR})
target_compile_definitions(fovea_base PRIVATE FOVEA_VERSION="${PROJECT_VERSION}")
