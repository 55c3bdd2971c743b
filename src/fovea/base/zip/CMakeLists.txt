fovea_layer(base_zip USES fovea_base)
fovea_optional_library(fovea_base_zip ZIP "Read zip-based files: PyTorch weights and workbooks"
  HEADER zip.h LIBRARY zip SOURCES zip_reader.cpp)
