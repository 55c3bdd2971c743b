fovea_layer(base_zip USES fovea_base)
fovea_codecs(base_zip SOURCES zip_reader.cpp)
fovea_codec_library(base_zip zip.h zip)
