fovea_layer(io TORCH USES fovea_weights fovea_base_zip)

fovea_optional_library(fovea_io PNG "Read and write PNG images" HEADER png.h LIBRARY png SOURCES image/png.cpp)
fovea_optional_library(fovea_io JPEG "Read JPEG images, also inside DICOM"
  HEADER jpeglib.h LIBRARY jpeg SOURCES image/jpeg.cpp)
fovea_optional_library(fovea_io TIFF "Read and write TIFF images"
  HEADER tiffio.h LIBRARY tiff SOURCES image/tiff_file.cpp image/tiff_reader.cpp image/tiff_writer.cpp)
fovea_optional_library(fovea_io JPEG_2000 "Read JPEG 2000 inside DICOM"
  PACKAGE OpenJPEG CONFIG LINK openjp2 SOURCES dicom/jpeg_2000.cpp)
fovea_optional_library(fovea_io JPEG_LS "Read JPEG-LS inside DICOM"
  HEADER charls/charls.h LIBRARY charls SOURCES dicom/jpeg_ls.cpp)
fovea_optional_library(fovea_io DEFLATE "Read deflated DICOM"
  HEADER libdeflate.h LIBRARY deflate SOURCES dicom/inflate.cpp)
fovea_optional_library(fovea_io XLSX "Read .xlsx workbooks"
  PACKAGE pugixml LINK pugixml::pugixml SOURCES table/table_workbook.cpp)
fovea_optional_library(fovea_io XML "Read HRSC2016 and VOC-style box labels"
  PACKAGE pugixml LINK pugixml::pugixml SOURCES boxes/box_xml.cpp)
fovea_optional_library(fovea_io YAML "Read the YAML file of a YOLO data set"
  PACKAGE yaml-cpp LINK yaml-cpp::yaml-cpp SOURCES boxes/yolo_yaml.cpp)

option(FOVEA_HDF5 "Read and write HDF5 files" ON)
if(FOVEA_HDF5)
  # HighFive is only headers, over HDF5's C library.
  find_path(HIGHFIVE_INCLUDE_DIR highfive/highfive.hpp REQUIRED)
  find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
  find_library(HDF5_LIBRARY NAMES hdf5 hdf5_serial REQUIRED)
  target_include_directories(fovea_io SYSTEM PRIVATE ${HIGHFIVE_INCLUDE_DIR} ${HDF5_INCLUDE_DIR})
  target_link_libraries(fovea_io PRIVATE ${HDF5_LIBRARY})
  set_source_files_properties(hdf5/hdf5.cpp hdf5/hdf5_lzf.cpp hdf5/hdf5_reader.cpp hdf5/hdf5_writer.cpp
    PROPERTIES COMPILE_DEFINITIONS FOVEA_HAS_HDF5=1)
endif()

find_package(ICU REQUIRED COMPONENTS uc)
target_link_libraries(fovea_io PRIVATE ICU::uc)
