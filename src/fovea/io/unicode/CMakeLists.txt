fovea_layer(io_unicode USES fovea_base)
fovea_codecs(io_unicode SOURCES unicode_tables.cpp)
fovea_codec_package(io_unicode ICU::uc ICU COMPONENTS uc)

# A build without the codecs still takes ICU's macros for UTF-8.
target_include_directories(fovea_io_unicode SYSTEM PRIVATE ${ICU_INCLUDE_DIR})
