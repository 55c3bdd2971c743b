#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/data/transform/intensity.h"
#include "fovea/io/dicom/dicom_data_set.h"
#include "fovea/io/dicom/dicom_writer.h"
#include "fovea/io/image/image.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/mask/dicom_mask.h"
#include "fuzz/target.h"
#include "fuzz/wrapping.h"

namespace fovea {
namespace {

using namespace std::string_literals;

void read_as_promised(const Path& path) {
  const ImageShape shape = read_image_shape(path);
  const Image image = read_image(path);
  require_promise(
      image.pixels.sizes().equals({shape.frames, shape.height, shape.width, shape.channels}),
      "the pixels have the shape that the header gave");
  const std::optional<Geometry>& geometry = image.described.place.geometry;
  require_promise(!geometry || geometry->is_sound(), "a geometry is sound");
  if (image.dicom && !image.dicom->window_curve.empty()) {
    const at::Tensor shown = display_values(image, 1);
    require_promise(!(shown.lt(0) | shown.gt(1)).any().item<bool>(), "a curve stays in 0 to 1");
  }
}

// Only the wanted format gets through: the others' decoders are libraries.
void fuzz_image(std::string_view input, const Path& folder, bool is_wanted) {
  if (!is_wanted) {
    throw InputError("{}: another format", folder.string());
  }
  read_as_promised(place_input(folder / "input", input));
}

std::string seed_tag(DicomTag tag) { return little_endian(tag >> 16U, 2) + little_endian(tag, 2); }

// In the implicit little-endian syntax.
std::string seed_element(DicomTag tag, const std::string& value) {
  return seed_tag(tag) + little_endian(value.size(), 4) + value;
}

std::string seed_sequence(DicomTag tag, const std::vector<std::string>& items) {
  std::string bytes = seed_tag(tag) + little_endian(0xFFFFFFFF, 4);
  for (const std::string& item : items) {
    bytes += seed_element(0xFFFEE000, item);
  }
  return bytes + seed_element(0xFFFEE0DD, "");
}

std::string seed_syntax(const std::string& end) {
  return seed_element(0x00020010, "1.2.840.10008.1.2" + end + (end.size() % 2 == 0 ? "\0"s : ""));
}

// Of 2 x 2 pixels.
std::string seed_layout(const std::string& colours, int samples, int bits, int frames = 1) {
  const auto word = [](DicomTag tag, int value) {
    return seed_element(tag, little_endian(value, 2));
  };
  return word(0x00280002, samples) + seed_element(0x00280004, colours) + word(0x00280006, 0) +
         seed_element(0x00280008, std::to_string(frames) + " ") + word(0x00280010, 2) +
         word(0x00280011, 2) + word(0x00280100, bits) + word(0x00280101, bits) +
         word(0x00280102, bits - 1) + word(0x00280103, 0);
}

std::string seed_table(DicomTag descriptor, DicomTag content) {
  return seed_element(descriptor, "\2\0\1\0\x10\0"s) + seed_element(content, "abcd");
}

std::string seed_deflated(const std::string& bytes) {
  return "\1" + little_endian(bytes.size(), 2) + little_endian(~bytes.size(), 2) + bytes;
}

// Lossless, with one Huffman code, which says that a pixel equals its prediction.
std::string seed_jpeg() {
  return "\xFF\xD8\xFF\xC3\0\x0B\x08\0\2\0\2\1\1\x11\0\xFF\xC4\0\x14\0\1"s + std::string(16, '\0') +
         "\xFF\xDA\0\x08\1\1\0\1\0\0\x0F\xFF\xD9"s;
}

// An input with this mark stands for a folder, with a file on each side of it.
constexpr std::string_view kNextFile = "NEXTFILE";

std::string seed_position(int slice) {
  return seed_element(0x00200032, fmt::format("0\\0\\{} ", slice));
}

std::string seed_plane() {
  return seed_element(0x00200037, R"(1\0\0\0\1\0 )") + seed_element(0x00280030, R"(1\1 )");
}

std::string seed_class(const std::string& end) {
  return seed_syntax("") + seed_element(0x00080016, "1.2.840.10008.5.1.4.1.1." + end);
}

std::vector<std::string> dicom_volume_seeds() {
  const std::string pixels = seed_element(kDicomPixels, std::string(8, 1));
  const auto slice = [&](int position, const std::string& more) {
    return seed_class("2") + more + seed_position(position) + seed_plane() +
           seed_layout("MONOCHROME2 ", 1, 16) + seed_element(0x00280120, "\1\1") + pixels;
  };
  const auto frame = [](int position, int time) {
    return seed_sequence(0x00209111, {seed_element(0x00209128, little_endian(time, 4))}) +
           seed_sequence(0x00209113, {seed_position(position)}) +
           seed_sequence(0x0062000A, {seed_element(0x0062000B, little_endian(time, 2))});
  };
  const std::string frames = seed_plane() + seed_sequence(0x52009230, {frame(1, 1), frame(0, 1),
                                                                       frame(1, 2), frame(0, 2)});
  const auto segment = [](int number) {
    return seed_element(0x00620004, little_endian(number, 2)) + seed_element(0x00620005, "r\xE9");
  };
  const std::string contour = seed_element(0x30060042, "CLOSED_PLANAR ") +
                              seed_element(0x30060050, R"(0\0\1\3\0\1\2\3\1 )");
  const std::string next(kNextFile);
  return {
      slice(2, "") + next + slice(0, seed_element(0x00281053, "2 ")) + next + slice(1, "") + next +
          slice(1, seed_element(0x00080008, "LOCALIZER ")) + next + seed_class("88.11"),
      seed_class("2.1") + seed_layout("MONOCHROME2 ", 1, 8, 4) + frames +
          seed_element(kDicomPixels, std::string(16, 1)),
      slice(0, seed_sequence(0x00283010, {seed_table(0x00283002, 0x00283006)})),
      slice(0, seed_element(0x00281050, "9 ") + seed_element(0x00281051, "4 ") +
                   seed_element(0x00281056, "SIGMOID ") + seed_element(0x20500020, "INVERSE ")),
      seed_class("66.4") + seed_layout("MONOCHROME2 ", 1, 1, 4) +
          seed_element(0x00620001, "BINARY") + seed_sequence(0x00620002, {segment(1), segment(2)}) +
          frames + seed_element(kDicomPixels, "ab"),
      seed_class("481.3") + seed_sequence(0x30060020, {seed_element(0x30060022, "1 ")}) +
          seed_sequence(0x30060039,
                        {seed_sequence(0x30060040, {contour}) + seed_element(0x30060084, "1 ")})};
}

std::vector<std::string> dicom_image_seeds(const Path& folder) {
  write_ct_slice(folder / "input", at::arange(6).view({2, 3}), {.patient_id = "p"});
  const auto pixels = [](int bytes) { return seed_element(kDicomPixels, std::string(bytes, 1)); };
  const std::string grey = seed_layout("MONOCHROME2 ", 1, 8);
  const std::string runs = "\1\0\0\0\x40"s + std::string(59, '\0') + "\1ab\xFF\7\x80";
  const std::string rescale = seed_sequence(0x00289145, {seed_element(0x00281053, "2 ")});
  const std::string big_endian =
      "\0\x28\0\x10US\0\2\0\1\0\x28\0\x11US\0\2\0\2\0\x28\1\0US\0\2\0\x10"
      "\x7F\xE0\0\x10OW\0\0\0\0\0\4wxyz"s;
  return {read_file(folder / "input"),
          seed_syntax("") + seed_layout("YBR_FULL_422", 3, 8) + pixels(8),
          seed_syntax("") + seed_layout("PALETTE COLOR ", 1, 8) +
              seed_table(0x00281101, 0x00281201) + seed_table(0x00281102, 0x00281202) +
              seed_table(0x00281103, 0x00281203) + pixels(4),
          seed_syntax("") + seed_layout("MONOCHROME1 ", 1, 32) +
              seed_sequence(0x00283000, {seed_table(0x00283002, 0x00283006)}) + pixels(16),
          seed_syntax("") + seed_layout("MONOCHROME2 ", 1, 16, 2) +
              seed_sequence(0x52009229, {rescale}) + seed_sequence(0x52009230, {rescale, ""}) +
              pixels(16),
          seed_syntax("") + seed_layout("MONOCHROME2 ", 1, 32) +
              seed_element(kDicomFloatPixels, std::string(16, 'A')),
          seed_syntax(".1.99") + seed_deflated(seed_layout("MONOCHROME2 ", 1, 1) + pixels(2)),
          seed_syntax(".2") + big_endian,
          seed_syntax(".5") + grey + seed_sequence(kDicomPixels, {"", runs}),
          seed_syntax(".4.70") + grey + seed_sequence(kDicomPixels, {"", seed_jpeg()})};
}

std::vector<std::string> dicom_seeds(const Path& folder) {
  std::vector<std::string> seeds = dicom_image_seeds(folder);
  std::ranges::move(dicom_volume_seeds(), std::back_inserter(seeds));
  return seeds;
}

void fuzz_dicom_folder(std::string_view input, const Path& series) {
  std::filesystem::remove_all(series);
  std::filesystem::create_directory(series);
  for (std::size_t start = 0; start <= input.size();) {
    const std::size_t end = std::min(input.find(kNextFile, start), input.size());
    place_input(series / std::to_string(start), input.substr(start, end - start));
    start = end + kNextFile.size();
  }
  read_as_promised(series);
}

void fuzz_dicom(std::string_view input, const Path& folder) {
  if (input.find(kNextFile) != std::string_view::npos) {
    return fuzz_dicom_folder(input, folder / "series");
  }
  const Path path = place_input(folder / "input", input);
  if (!is_dicom_mask(path)) {
    return fuzz_image(input, folder, starts_like_dicom(input));
  }
  const Geometry axial{.steps = {{{-1, 0, 0}, {0, -1, 0}, {0, 0, 1}}}, .is_anatomical = true};
  const Mask mask = read_dicom_mask(path, VoxelGrid{3, 4, 5, {axial}});
  require_promise(mask.labels.sizes().equals({3, 4, 5}), "a mask has its scan's shape");
  if (!image_file_role(path).other_kind.ends_with("without an image")) {
    read_dicom_mask(path, std::nullopt);
  }
}

// Of 4 x 2 pixels. `table` is the palette or the masks.
std::string seed_bmp(int bits, int coding, const std::string& table, const std::string& data) {
  return "BM" + little_endian(0, 8) + little_endian(54 + table.size(), 4) + little_endian(40, 4) +
         little_endian(4, 4) + little_endian(2, 4) + little_endian(1, 2) + little_endian(bits, 2) +
         little_endian(coding, 4) + std::string(20, '\0') + table + data;
}

// Two frames of one pixel on a screen of 2 x 2, the second transparent and then undone.
std::string seed_gif() {
  const std::string frame = ",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"s;
  return "GIF89a\2\0\2\0\x80\0\0abcdef"s + frame + "!\xF9\4\x0D\0\0\0\0"s + frame + ";";
}

std::vector<std::string> bmp_seeds(const Path& /*folder*/) {
  const std::string masks = little_endian(0x3FF00000, 4) + little_endian(0xFFC00, 4) +
                            little_endian(0x3FF, 4) + little_endian(0xC0000000, 4);
  return {seed_bmp(24, 0, "", std::string(24, 'a')),
          seed_bmp(32, 6, masks, std::string(32, 'a')),
          seed_bmp(1, 0, "aaa.bbb.", "abcdefgh"),
          seed_bmp(8, 1, "abc.def.", "\0\3\1\0\1\0\1\1\0\0\0\2\1\0\2\1\0\1"s),
          seed_bmp(4, 2, "abc.def.", "\4\1\0\0\0\4\x10\x01\0\1"s),
          seed_gif()};
}

void fuzz_bmp(std::string_view input, const Path& folder) {
  fuzz_image(input, folder,
             (starts_like_bmp(input) || input.starts_with("GIF8")) && !starts_like_dicom(input));
  // Deeper colours are no labels.
  if (read_image(folder / "input").full_scale == 255) {
    read_mask(folder / "input");
  }
}

}  // namespace

const FuzzTarget kDicomTarget{"dicom", dicom_seeds, fuzz_dicom};
const FuzzTarget kBmpTarget{"bmp", bmp_seeds, fuzz_bmp};

}  // namespace fovea
