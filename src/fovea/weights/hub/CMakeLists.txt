fovea_layer(weights_hub USES fovea_base)
fovea_optional_library(fovea_weights_hub CURL "Download pretrained weights"
  HEADER curl/curl.h LIBRARY curl SOURCES http.cpp)
