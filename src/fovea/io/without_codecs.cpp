// Stands in for the sources that CMakeLists.txt lists as codecs.
#include "fovea/base/without_codecs.h"

#include "fovea/base/error.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/boxes/yolo_yaml.h"
#include "fovea/io/dicom/frame_codecs.h"
#include "fovea/io/hdf5/hdf5.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/table/table_records.h"
#include "fovea/io/table/transliteration.h"
#include "fovea/io/volume/volume.h"
#include "fovea/io/volume/volume_header.h"

namespace fovea {
namespace {

// read_image() adds the path.
[[noreturn]] void lacks_decoder(std::string_view format) {
  throw InputError("it is {}, and {}; convert it to BMP or uncompressed DICOM, or use a full build",
                   format, kBuiltWithoutCodecs);
}

[[noreturn]] void lacks_codec(const Path& path, std::string_view format,
                              std::string_view way_out = "use a full build") {
  throw InputError("{}: {} needs a codec, and {}; {}", path.string(), format, kBuiltWithoutCodecs,
                   way_out);
}

}  // namespace

StoredShape read_png_shape(const Path&) { lacks_decoder("PNG"); }
StoredShape read_jpeg_shape(const Path&) { lacks_decoder("JPEG"); }
StoredShape read_tiff_shape(const Path&) { lacks_decoder("TIFF"); }
StoredShape read_gif_shape(const Path&) { lacks_decoder("GIF"); }
Image read_gif(const Path&, const ImageReadOptions&) { lacks_decoder("GIF"); }
Image read_png(const Path&, const ImageReadOptions&) { lacks_decoder("PNG"); }
Image read_jpeg(const Path&, const ImageReadOptions&) { lacks_decoder("JPEG"); }
Image read_tiff(const Path&, const ImageReadOptions&) { lacks_decoder("TIFF"); }
ImageFileRole read_tiff_role(const Path&) { return {}; }
std::string png_bytes(const at::Tensor&) { lacks_codec("a picture", "PNG"); }
void write_png_pixels(const Path& path, const at::Tensor&, const Place&) {
  lacks_codec(path, "PNG");
}
void write_tiff_pages(const Path& path, const at::Tensor&, const ImageDescription&, bool) {
  lacks_codec(path, "TIFF");
}

DecodedFrame decode_jpeg_frame(std::string_view, const FrameLayout&, bool) {
  lacks_decoder("JPEG");
}
DecodedFrame decode_jpeg_ls_frame(std::string_view, const FrameLayout&) {
  lacks_decoder("JPEG-LS");
}
DecodedFrame decode_jpeg_2000_frame(std::string_view, const FrameLayout&) {
  lacks_decoder("JPEG 2000");
}
std::string inflate_raw(std::string_view, std::size_t) { lacks_decoder("deflated DICOM"); }

bool starts_like_nifti(std::string_view start) { return nifti_version(start) != 0; }
VolumeHeader read_nifti_header(const Path&) { lacks_decoder("NIfTI"); }
VolumeHeader read_nrrd_header(const Path&) { lacks_decoder("NRRD"); }
VolumeHeader read_metaimage_header(const Path&) { lacks_decoder("MetaImage"); }
Image read_voxels(const VolumeHeader&, const ImageReadOptions&) { lacks_decoder("a volume"); }
void write_volume(const Path& path, const at::Tensor&, const ImageDescription&) {
  lacks_codec(path, "a volume");
}

BoxFile read_box_xml(const Path& path) { lacks_codec(path, "XML"); }
YoloDescription read_yolo_yaml(const Path& path) { lacks_codec(path, "YAML"); }

std::vector<TableRow> read_workbook(const Path& path, const HeaderScore&) {
  lacks_codec(path, "a workbook", "save it as CSV");
}

std::string transliterated(std::string_view text) { return std::string(text); }
struct Hdf5Reader::Open {};
Hdf5Reader::Hdf5Reader(const Path& path, std::size_t) : ArrayFile(path) {
  lacks_codec(path, "HDF5");
}
Hdf5Reader::~Hdf5Reader() = default;
std::vector<Hdf5Dataset> Hdf5Reader::datasets() const { return {}; }
bool Hdf5Reader::has(const std::string&) const { return false; }
Hdf5Dataset Hdf5Reader::describe(const std::string&) const { return {}; }
at::Tensor Hdf5Reader::read_whole(const std::string&) const { return {}; }
std::vector<std::string> Hdf5Reader::read_strings(const std::string&) const { return {}; }
Json Hdf5Reader::read_attributes(const std::string&, const std::vector<std::string>&) const {
  return {};
}
bool Hdf5Reader::has_group(const std::string&) const { return false; }
Hdf5Storage Hdf5Reader::storage(const std::string&) const { return {}; }
std::vector<double> Hdf5Reader::written_shares(const std::string&,
                                               std::optional<std::int64_t>) const {
  return {};
}
at::Tensor Hdf5Reader::read_slice(const std::string&, std::int64_t, std::int64_t,
                                  std::int64_t) const {
  return {};
}

struct Hdf5Writer::Open {};
Hdf5Writer::Hdf5Writer(const Path& path) : file_(path) { lacks_codec(path, "HDF5"); }
Hdf5Writer::~Hdf5Writer() = default;
void Hdf5Writer::write(const std::string&, const at::Tensor&) {}
void Hdf5Writer::append(const std::string&, const at::Tensor&) {}
void Hdf5Writer::write_strings(const std::string&, const std::vector<std::string>&) {}
void Hdf5Writer::set_attribute(const std::string&, const Json&) {}
void Hdf5Writer::commit() {}

}  // namespace fovea
