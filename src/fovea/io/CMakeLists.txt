fovea_layer(io TORCH USES fovea_weights fovea_base_zip)

fovea_codecs(io TORCH SOURCES
  boxes/box_xml.cpp boxes/yolo_yaml.cpp
  dicom/inflate.cpp dicom/jpeg_2000.cpp dicom/jpeg_ls.cpp
  hdf5/hdf5_lzf.cpp hdf5/hdf5_reader.cpp hdf5/hdf5_writer.cpp
  image/jpeg.cpp image/png.cpp image/tiff_file.cpp image/tiff_reader.cpp image/tiff_writer.cpp
  table/table_workbook.cpp table/unicode_tables.cpp)
fovea_codec_library(io png.h png)
fovea_codec_library(io jpeglib.h jpeg)
fovea_codec_library(io tiffio.h tiff)
fovea_codec_library(io charls/charls.h charls)
fovea_codec_library(io libdeflate.h deflate)
fovea_codec_library(io liblzf/lzf.h lzf)
fovea_codec_library(io hdf5.h hdf5 hdf5_serial)
fovea_codec_library(io highfive/highfive.hpp)
fovea_codec_package(io openjp2 OpenJPEG CONFIG)
fovea_codec_package(io pugixml::pugixml pugixml)
fovea_codec_package(io yaml-cpp::yaml-cpp yaml-cpp)
fovea_codec_package(io ICU::uc ICU COMPONENTS uc)

# A build without the codecs still takes ICU's macros for UTF-8.
target_include_directories(fovea_io SYSTEM PRIVATE ${ICU_INCLUDE_DIR})
