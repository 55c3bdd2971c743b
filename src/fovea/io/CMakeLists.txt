fovea_layer(io TORCH USES fovea_io_unicode fovea_weights_pytorch)

fovea_codecs(io TORCH SOURCES
  boxes/box_xml.cpp boxes/yolo_yaml.cpp
  dicom/inflate.cpp dicom/jpeg_2000.cpp dicom/jpeg_ls.cpp
  hdf5/hdf5_lzf.cpp hdf5/hdf5_reader.cpp hdf5/hdf5_storage.cpp hdf5/hdf5_writer.cpp
  hdf5/hdf5_written.cpp
  image/gif.cpp image/jpeg.cpp image/png.cpp
  tiff/geotiff.cpp tiff/ome_set.cpp tiff/ome_xml.cpp tiff/tiff_decoder.cpp tiff/tiff_file.cpp
  tiff/tiff_layout.cpp tiff/tiff_page.cpp tiff/tiff_reader.cpp tiff/tiff_writer.cpp
  table/table_workbook.cpp table/transliteration.cpp
  volume/metaimage.cpp volume/nifti.cpp volume/nrrd.cpp volume/volume_reader.cpp
  volume/volume_writer.cpp volume/voxel_stream.cpp)
fovea_codec_library(io png.h png)
fovea_codec_library(io jpeglib.h jpeg)
fovea_codec_library(io tiffio.h tiff)
fovea_codec_library(io gif_lib.h gif)
fovea_codec_library(io charls/charls.h charls)
fovea_codec_library(io libdeflate.h deflate)
fovea_codec_library(io liblzf/lzf.h lzf)
fovea_codec_library(io hdf5.h hdf5 hdf5_serial)
fovea_codec_library(io highfive/highfive.hpp)
fovea_codec_library(io zlib.h z)
fovea_codec_package(io openjp2 OpenJPEG CONFIG)
fovea_codec_package(io pugixml::pugixml pugixml)
fovea_codec_package(io yaml-cpp::yaml-cpp yaml-cpp)
fovea_codec_package(io ICU::uc ICU COMPONENTS uc)
fovea_codec_package(io ICU::i18n ICU COMPONENTS i18n)

# ITK's three format libraries alone: its CMake package would link far more, FFTW's GPL code too.
if(FOVEA_CODECS)
  find_path(FOVEA_ITK_INCLUDE NrrdIO.h PATH_SUFFIXES ITK-5.4 REQUIRED)
  # Searched last, as it holds another openjpeg.h.
  target_compile_options(fovea_io_codecs PRIVATE -idirafter${FOVEA_ITK_INCLUDE})
  foreach(library niftiio NrrdIO MetaIO)
    find_library(FOVEA_ITK_${library} ITK${library}-5.4 REQUIRED)
    target_link_libraries(fovea_io PRIVATE ${FOVEA_ITK_${library}})
  endforeach()
endif()
