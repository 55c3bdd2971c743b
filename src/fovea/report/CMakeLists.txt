fovea_layer(report USES fovea_base)
fovea_join_sources(fovea_report 16)
fovea_codecs(report SOURCES event_file.cpp)
fovea_codec_library(report crc32c/crc32c.h crc32c)
