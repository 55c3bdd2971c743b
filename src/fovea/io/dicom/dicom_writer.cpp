#include "fovea/io/dicom/dicom_writer.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/io/dicom/dicom_data_set.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea {
namespace {

constexpr const char* kCtImageClass = "1.2.840.10008.5.1.4.1.1.2";

std::string encode_number(std::uint64_t value, int count) {
  std::string bytes;
  for (int index = 0; index < count; ++index, value >>= 8U) {
    bytes += static_cast<char>(value & 0xFFU);
  }
  return bytes;
}

/// In the explicit little-endian syntax.
std::string encode_element(DicomTag tag, std::string_view type, std::string value) {
  const bool binary = type == "OB" || type == "OW";
  if (value.size() % 2 != 0) {
    value += binary || type == "UI" ? '\0' : ' ';
  }
  return encode_number(tag >> 16U, 2) + encode_number(tag, 2) + std::string(type) +
         (binary ? encode_number(value.size() << 16U, 6) : encode_number(value.size(), 2)) + value;
}

std::string encode_word(DicomTag tag, std::int64_t value) {
  return encode_element(tag, "US", encode_number(value, 2));
}

std::string encode_decimal(DicomTag tag, double value) {
  return encode_element(tag, "DS", fmt::format("{:.9g}", value));
}

/// Under the root that needs no registration.
std::string uid_for(std::string_view name) { return fmt::format("2.25.{}", checksum(name)); }

std::string encode_file_meta(const std::string& instance) {
  const std::string group = encode_element(0x00020001, "OB", std::string("\0\1", 2)) +
                            encode_element(0x00020002, "UI", kCtImageClass) +
                            encode_element(0x00020003, "UI", instance) +
                            encode_element(0x00020010, "UI", "1.2.840.10008.1.2.1") +
                            encode_element(0x00020012, "UI", uid_for("Fovea"));
  return std::string(128, '\0') + "DICM" +
         encode_element(0x00020000, "UL", encode_number(group.size(), 4)) + group;
}

std::string encode_identity(const CtSlice& slice, const std::string& series,
                            const std::string& instance) {
  return encode_element(0x00080008, "CS", R"(DERIVED\SECONDARY\AXIAL)") +
         encode_element(0x00080016, "UI", kCtImageClass) +
         encode_element(0x00080018, "UI", instance) + encode_element(0x00080060, "CS", "CT") +
         encode_element(0x0008103E, "LO", "Synthetic, not a real patient") +
         encode_element(0x00100010, "PN", "") + encode_element(0x00100020, "LO", slice.patient_id) +
         encode_element(0x0020000D, "UI", uid_for("study " + slice.patient_id)) +
         encode_element(0x0020000E, "UI", series) +
         encode_element(0x00200011, "IS", std::to_string(slice.series_number)) +
         encode_element(0x00200013, "IS", std::to_string(slice.instance_number)) +
         encode_element(0x00200032, "DS", fmt::format(R"(0\0\{:.9g})", slice.position_mm)) +
         encode_element(0x00200037, "DS", R"(1\0\0\0\1\0)") +
         encode_element(0x00200052, "UI", uid_for("frame " + series));
}

std::string encode_ct_pixels(const at::Tensor& hounsfield, const CtSlice& slice) {
  const at::Tensor stored =
      ((hounsfield.cpu().to(at::kDouble) - slice.rescale_intercept) / slice.rescale_slope)
          .round()
          .clamp(-32768, 32767)
          .to(at::kShort)
          .contiguous();
  return encode_word(0x00280002, 1) + encode_element(0x00280004, "CS", "MONOCHROME2") +
         encode_word(0x00280010, stored.size(0)) + encode_word(0x00280011, stored.size(1)) +
         encode_element(0x00280030, "DS",
                        fmt::format(R"({0:.9g}\{0:.9g})", slice.pixel_spacing_mm)) +
         encode_word(0x00280100, 16) + encode_word(0x00280101, 16) + encode_word(0x00280102, 15) +
         encode_word(0x00280103, 1) + encode_decimal(0x00281050, slice.window_center) +
         encode_decimal(0x00281051, slice.window_width) +
         encode_decimal(0x00281052, slice.rescale_intercept) +
         encode_decimal(0x00281053, slice.rescale_slope) +
         encode_element(kDicomPixels, "OW", std::string(tensor_bytes(stored)));
}

}  // namespace

void write_ct_slice(const Path& path, const at::Tensor& hounsfield, const CtSlice& slice) {
  constexpr std::int64_t longest_side = 32768;
  if (hounsfield.dim() != 2 || std::max(hounsfield.size(0), hounsfield.size(1)) > longest_side) {
    throw Error("{}: a CT slice is [height, width], at most {} a side", path.string(),
                longest_side);
  }
  const std::string series =
      uid_for(fmt::format("series {} {}", slice.series_number, slice.patient_id));
  const std::string instance = uid_for(fmt::format("slice {} {}", slice.instance_number, series));
  write_file(path, encode_file_meta(instance) + encode_identity(slice, series, instance) +
                       encode_ct_pixels(hounsfield, slice));
}

}  // namespace fovea
