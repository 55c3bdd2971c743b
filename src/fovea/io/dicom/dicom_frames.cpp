#include "fovea/io/dicom/dicom_frames.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

constexpr DicomTag kSamplesPerPixelTag = 0x00280002;
constexpr DicomTag kPhotometricTag = 0x00280004;
constexpr DicomTag kPlanarTag = 0x00280006;
constexpr DicomTag kFrameCountTag = 0x00280008;
constexpr DicomTag kRowsTag = 0x00280010;
constexpr DicomTag kColumnsTag = 0x00280011;
constexpr DicomTag kBitsAllocatedTag = 0x00280100;
constexpr DicomTag kBitsStoredTag = 0x00280101;
constexpr DicomTag kHighBitTag = 0x00280102;
constexpr DicomTag kSignedTag = 0x00280103;

const DicomElement& dicom_pixel_element(const DicomDataSet& data) {
  for (const DicomTag tag : {kDicomPixels, kDicomFloatPixels, kDicomDoublePixels}) {
    if (const DicomElement* element = data.find(tag)) {
      return *element;
    }
  }
  throw InputError("the DICOM file has no pixels: it is truncated, or it is a report or an index");
}

std::int64_t dicom_frame_count(const DicomDataSet& data) {
  if (data.text(kFrameCountTag).empty()) {
    return 1;
  }
  const std::vector<double> count = data.numbers(kFrameCountTag);
  if (count.size() != 1 || count[0] < 0 || count[0] > static_cast<double>(kMaxImagePixels)) {
    throw InputError("damaged DICOM: NumberOfFrames is not a count");
  }
  return std::max<std::int64_t>(std::llround(count[0]), 1);
}

void require_known_dicom_colours(const DicomPixelFormat& format) {
  const std::string& name = format.photometric;
  const bool one = name == "MONOCHROME1" || name == "MONOCHROME2" || name == "PALETTE COLOR";
  const bool three = name == "RGB" || name == "YBR_FULL" || name == "YBR_FULL_422" ||
                     name == "YBR_RCT" || name == "YBR_ICT";
  if ((!one || format.layout.samples != 1) && (!three || format.layout.samples != 3)) {
    throw InputError(
        "unsupported: found the photometric interpretation {:?} with {} samples a pixel; expected "
        "MONOCHROME1, MONOCHROME2 or PALETTE COLOR with 1, or RGB or YBR_FULL with 3",
        name.substr(0, 16), format.layout.samples);
  }
}

bool starts_compressed_frame(std::string_view fragment) {
  return fragment.starts_with("\xff\xd8\xff") || fragment.starts_with("\xff\x4f\xff\x51") ||
         fragment.starts_with(std::string_view("\0\0\0\x0cjP  ", 8));
}

bool declares_overlay_in_pixels(const DicomDataSet& data) {
  for (DicomTag bits_tag = 0x60000100; bits_tag <= 0x601E0100; bits_tag += 0x00020000) {
    if (data.word(bits_tag).value_or(1) > 1) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool has_dicom_pixels(const DicomDataSet& data) {
  return data.has_any(kDicomFloatPixels, kDicomPixels);
}

DicomPixelFormat dicom_pixel_format(const DicomDataSet& data) {
  const DicomElement& pixels = dicom_pixel_element(data);
  DicomPixelFormat format{
      .frames = dicom_frame_count(data),
      .layout = {data.word(kRowsTag).value_or(0), data.word(kColumnsTag).value_or(0),
                 data.word(kSamplesPerPixelTag).value_or(1)},
      .photometric = data.text(kPhotometricTag),
      .bits_allocated = static_cast<int>(data.word(kBitsAllocatedTag).value_or(0)),
      .is_signed = data.word(kSignedTag) == 1,
      .is_float = &pixels != data.find(kDicomPixels),
      .planar = data.word(kPlanarTag) == 1};
  if (format.photometric.empty()) {
    format.photometric = format.layout.samples == 3 ? "RGB" : "MONOCHROME2";
  }
  require_known_dicom_colours(format);
  const int allocated = format.bits_allocated;
  format.bits_stored =
      format.is_float ? allocated : static_cast<int>(data.word(kBitsStoredTag).value_or(allocated));
  const bool known = format.is_float
                         ? allocated == 32 || allocated == 64
                         : allocated == 1 || allocated == 8 || allocated == 16 || allocated == 32;
  if (!known || format.bits_stored < 1 || format.bits_stored > allocated) {
    throw InputError("found {} bits stored in words of {}; expected words of 1, 8, 16 or 32 bits",
                     format.bits_stored, allocated);
  }
  const auto high_bit = static_cast<int>(data.word(kHighBitTag).value_or(0));
  format.shift = high_bit < allocated ? std::max(high_bit + 1 - format.bits_stored, 0) : 0;
  return format;
}

DicomFrames::DicomFrames(const DicomFile& file, const DicomPixelFormat& format)
    : format_(format),
      declared_bits_(format.bits_stored),
      pixels_(dicom_pixel_element(file.data())) {
  if (pixels_.delimited) {
    coding_ = coding_of(file.syntax());
    // A lossy stream may overshoot the declared bits, and JPEG 2000's own precision overrules them.
    const std::string& syntax = file.syntax();
    may_hold_overlay_ = syntax.ends_with(".57") || syntax.ends_with(".70") ||
                        syntax.ends_with(".80") || declares_overlay_in_pixels(file.data());
    find_compressed_frames();
  } else {
    check_plain_size();
  }
}

DicomFrames::Coding DicomFrames::coding_of(const std::string& syntax) {
  constexpr std::string_view standard = "1.2.840.10008.1.2.";
  const std::string end = syntax.starts_with(standard) ? syntax.substr(standard.size()) : "";
  if (end == "5") {
    return Coding::rle;
  }
  if (end == "4.50" || end == "4.51" || end == "4.55" || end == "4.57" || end == "4.70") {
    return Coding::jpeg;
  }
  if (end == "4.80" || end == "4.81") {
    return Coding::jpeg_ls;
  }
  if (end == "4.90" || end == "4.91" || end == "4.201" || end == "4.202" || end == "4.203") {
    return Coding::jpeg_2000;
  }
  throw InputError(
      "unsupported: found pixels compressed in the transfer syntax {:?}; expected RLE, JPEG, "
      "JPEG-LS or "
      "JPEG 2000",
      syntax.substr(0, 64));
}

void DicomFrames::check_plain_size() {
  const FrameLayout& layout = format_.layout;
  const std::int64_t sample_bits =
      format_.frames * layout.height * layout.width * format_.bits_allocated;
  const std::int64_t found = std::ssize(pixels_.value);
  // Programs that decompress a file often leave this name on full chroma.
  subsampled_ =
      format_.photometric == "YBR_FULL_422" && layout.width % 2 == 0 && found * 8 < sample_bits * 3;
  frame_words_ = layout.height * layout.width * (subsampled_ ? 2 : layout.samples);
  const std::int64_t needed = (format_.frames * frame_words_ * format_.bits_allocated + 7) / 8;
  // Against the standard, some programs start each frame of single bits at a whole byte.
  if (const std::int64_t frame_bytes = (frame_words_ + 7) / 8;
      format_.bits_allocated == 1 && found > needed + needed % 2 &&
      (found + 1) / 2 == (format_.frames * frame_bytes + 1) / 2 &&
      found >= format_.frames * frame_bytes) {
    frame_words_ = 8 * frame_bytes;
    return;
  }
  // Room for one more frame means that the header is not this image's.
  if (found < needed || found > needed + std::max<std::int64_t>(needed / format_.frames - 1, 1)) {
    throw InputError("truncated or damaged DICOM: the header declares {} bytes of pixels; found {}",
                     needed, found);
  }
}

void DicomFrames::find_compressed_frames() {
  const std::vector<std::string_view> items = dicom_item_bytes(pixels_);
  const bool one_each = std::ssize(items) - 1 == format_.frames || coding_ == Coding::rle;
  // The first item is a table of offsets, which is often empty or wrong.
  for (std::size_t index = 1; index < items.size(); ++index) {
    if (fragments_.empty() || one_each || starts_compressed_frame(items[index])) {
      fragments_.emplace_back();
    }
    fragments_.back().push_back(items[index]);
  }
  if (std::ssize(fragments_) != format_.frames) {
    throw InputError("damaged DICOM: the header declares {} frames; found {}", format_.frames,
                     fragments_.size());
  }
  if (format_.is_float || format_.bits_allocated == 1) {
    throw InputError("compressed pixels of one bit or of floating point are unsupported");
  }
}

void DicomFrames::load(std::int64_t frame) {
  const FrameLayout& layout = format_.layout;
  if (coding_ == Coding::plain) {
    first_word_ = frame * frame_words_;
    return;
  }
  std::string bytes;
  for (const std::string_view fragment : fragments_[frame]) {
    bytes += fragment;
  }
  if (coding_ == Coding::rle) {
    unpacked_ = decode_rle_frame(bytes, layout, format_.bits_allocated / 8);
    pixels_ = {.value = unpacked_};
    format_.planar = true;
  } else {
    decode(bytes);
  }
}

void DicomFrames::decode(std::string_view bytes) {
  const FrameLayout& layout = format_.layout;
  // A blank frame packs to almost nothing, so only one beyond any scanner's size is doubted.
  if (const std::int64_t values = layout.height * layout.width * layout.samples; values > 1 << 27) {
    require_plausible_size(static_cast<double>(values), static_cast<double>(bytes.size()), 1000);
  }
  if (coding_ == Coding::jpeg) {
    decoded_ = decode_jpeg_frame(bytes, layout, format_.photometric.starts_with("YBR"));
  } else {
    decoded_ = coding_ == Coding::jpeg_ls ? decode_jpeg_ls_frame(bytes, layout)
                                          : decode_jpeg_2000_frame(bytes, layout);
  }
  if (decoded_.bits > format_.bits_allocated) {
    throw InputError("a compressed frame has {} bits, but the header declares {}", decoded_.bits,
                     format_.bits_allocated);
  }
  // Only JPEG 2000 knows about signs. The others hold the header's bits in a field that may be
  // wider.
  const bool header_has_sign = format_.is_signed && coding_ != Coding::jpeg_2000;
  format_.bits_stored = header_has_sign || may_hold_overlay_
                            ? std::min(declared_bits_, decoded_.bits)
                            : decoded_.bits;
  format_.shift = 0;
  format_.planar = decoded_.planar;
}

std::int64_t DicomFrames::place(std::int64_t pixel, std::int64_t sample) const {
  if (subsampled_) {
    return pixel / 2 * 4 + (sample == 0 ? pixel % 2 : 1 + sample);
  }
  return format_.planar ? sample * format_.layout.height * format_.layout.width + pixel
                        : pixel * format_.layout.samples + sample;
}

std::uint64_t DicomFrames::word(std::int64_t index) const {
  if (!decoded_.values.empty()) {
    return decoded_.values[index];
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(pixels_.value.data());
  const std::int64_t count = format_.bits_allocated / 8;
  if (count == 0) {
    return bytes[index / 8] >> (index % 8);
  }
  if (count == 1) {
    // Bytes in big-endian words are exchanged in pairs.
    const bool exchanged = pixels_.big_endian && pixels_.type == "OW";
    return bytes[exchanged ? std::min(index ^ 1, std::ssize(pixels_.value) - 1) : index];
  }
  std::uint64_t bits = 0;
  for (std::int64_t byte = 0; byte < count; ++byte) {
    bits = bits << 8U | bytes[index * count + (pixels_.big_endian ? byte : count - 1 - byte)];
  }
  return bits;
}

double DicomFrames::value_of(std::uint64_t bits) const {
  if (format_.is_float) {
    return format_.bits_allocated == 64 ? std::bit_cast<double>(bits)
                                        : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }
  // The other bits of the word may hold an overlay.
  const std::int64_t range = std::int64_t{1} << format_.bits_stored;
  const std::int64_t value = static_cast<std::int64_t>(bits >> format_.shift) & (range - 1);
  return static_cast<double>(format_.is_signed && value >= range / 2 ? value - range : value);
}

void DicomFrames::read_row(std::int64_t row, std::span<double> values) const {
  const FrameLayout& layout = format_.layout;
  const std::int64_t first_pixel = row * layout.width;
  if (layout.samples == 1 && format_.bits_allocated == 16 && !pixels_.big_endian &&
      decoded_.values.empty()) {
    // Nearly all CT and MR, so it has a loop that the compiler can vectorise.
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(pixels_.value.data()) +
                        2 * (first_word_ + first_pixel);
    const int shift = format_.shift;
    const int mask = (1 << format_.bits_stored) - 1;
    const int sign = format_.is_signed ? 1 << (format_.bits_stored - 1) : 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
      const int value = (bytes[2 * index] | bytes[2 * index + 1] << 8) >> shift & mask;
      values[index] = (value ^ sign) - sign;
    }
    return;
  }
  for (std::int64_t column = 0; column < layout.width; ++column) {
    for (std::int64_t sample = 0; sample < layout.samples; ++sample) {
      values[column * layout.samples + sample] =
          value_of(word(first_word_ + place(first_pixel + column, sample)));
    }
  }
}

}  // namespace fovea
