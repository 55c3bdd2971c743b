fovea_layer(weights_hub USES fovea_base)
fovea_codecs(weights_hub SOURCES http.cpp sha256.cpp)
fovea_codec_library(weights_hub curl/curl.h curl)
fovea_codec_library(weights_hub openssl/sha.h crypto)
