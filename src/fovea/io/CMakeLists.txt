fovea_layer(io TORCH USES fovea_base)

# Declares the option FOVEA_<name>. When it is on, finds the package and links its targets.
# The sources see the macro FOVEA_HAS_<name> as 1 or 0.
#   fovea_optional_library(<name> <help> PACKAGE <find_package arguments>...
#                          LINK <target>... SOURCES <file>...)
# For a library without a usable CMake package, HEADER and LIBRARY stand for PACKAGE and LINK.
function(fovea_optional_library name help)
  cmake_parse_arguments(PARSE_ARGV 2 library "" "HEADER;LIBRARY" "PACKAGE;LINK;SOURCES")
  option(FOVEA_${name} "${help}" ON)
  if(FOVEA_${name} AND library_HEADER)
    find_path(${name}_INCLUDE_DIR ${library_HEADER} REQUIRED)
    find_library(${name}_LIBRARY ${library_LIBRARY} REQUIRED)
    target_include_directories(fovea_io SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
    target_link_libraries(fovea_io PRIVATE ${${name}_LIBRARY})
  elseif(FOVEA_${name})
    find_package(${library_PACKAGE} REQUIRED)
    target_link_libraries(fovea_io PRIVATE ${library_LINK})
  endif()
  set_property(SOURCE ${library_SOURCES} APPEND PROPERTY
    COMPILE_DEFINITIONS FOVEA_HAS_${name}=$<BOOL:${FOVEA_${name}}>)
endfunction()

fovea_optional_library(PNG "Read and write PNG images" HEADER png.h LIBRARY png SOURCES png.cpp)
fovea_optional_library(JPEG "Read JPEG images, also inside DICOM"
  HEADER jpeglib.h LIBRARY jpeg SOURCES jpeg.cpp)
fovea_optional_library(TIFF "Read and write TIFF images"
  HEADER tiffio.h LIBRARY tiff SOURCES tiff_file.cpp tiff_reader.cpp tiff_writer.cpp)
fovea_optional_library(JPEG_2000 "Read JPEG 2000 inside DICOM"
  PACKAGE OpenJPEG CONFIG LINK openjp2 SOURCES jpeg_2000.cpp)
fovea_optional_library(JPEG_LS "Read JPEG-LS inside DICOM"
  HEADER charls/charls.h LIBRARY charls SOURCES jpeg_ls.cpp)
fovea_optional_library(DEFLATE "Read deflated DICOM"
  HEADER libdeflate.h LIBRARY deflate SOURCES inflate.cpp)
fovea_optional_library(ZIP "Read zip-based files: PyTorch weights and workbooks"
  HEADER zip.h LIBRARY zip SOURCES zip_reader.cpp)
fovea_optional_library(XLSX "Read .xlsx workbooks"
  PACKAGE pugixml LINK pugixml::pugixml SOURCES table_workbook.cpp)
fovea_optional_library(CURL "Download pretrained weights"
  HEADER curl/curl.h LIBRARY curl SOURCES http.cpp)
fovea_optional_library(XML "Read HRSC2016 and VOC-style box labels"
  PACKAGE pugixml LINK pugixml::pugixml SOURCES box_xml.cpp)
fovea_optional_library(YAML "Read the YAML file of a YOLO data set"
  PACKAGE yaml-cpp LINK yaml-cpp::yaml-cpp SOURCES yolo_yaml.cpp)

option(FOVEA_HDF5 "Read and write HDF5 files" ON)
if(FOVEA_HDF5)
  # HighFive is only headers, over HDF5's C library.
  find_path(HIGHFIVE_INCLUDE_DIR highfive/highfive.hpp REQUIRED)
  find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
  find_library(HDF5_LIBRARY NAMES hdf5 hdf5_serial REQUIRED)
  target_include_directories(fovea_io SYSTEM PRIVATE ${HIGHFIVE_INCLUDE_DIR} ${HDF5_INCLUDE_DIR})
  target_link_libraries(fovea_io PRIVATE ${HDF5_LIBRARY})
  set_source_files_properties(hdf5.cpp hdf5_lzf.cpp hdf5_reader.cpp hdf5_writer.cpp
    PROPERTIES COMPILE_DEFINITIONS FOVEA_HAS_HDF5=1)
endif()
