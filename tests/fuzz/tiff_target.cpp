// The descriptions and the GeoTIFF fields, which we parse ourselves. An input is their texts, each
// ended by a zero byte, and goes into a sound TIFF: the container is libtiff's to parse.
#include <ATen/ATen.h>

#include <bit>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/mask/mask.h"
#include "fuzz/target.h"
#include "fuzz/wrapping.h"

namespace fovea {
namespace {

enum TiffSeedType : std::uint8_t {
  text_field = 2,
  short_field = 3,
  long_field = 4,
  real_field = 12
};

struct TiffSeedField {
  TiffSeedType type;
  std::string bytes;

  std::size_t count() const {
    return bytes.size() /
           (type == text_field ? 1 : (type == short_field ? 2 : (type == long_field ? 4 : 8)));
  }
};
using TiffSeedFields = std::map<int, TiffSeedField>;

/// From numbers with spaces between them.
TiffSeedField tiff_seed_numbers(TiffSeedType type, const std::string& text) {
  TiffSeedField field{type};
  for (const std::string& word : split(text, ' ')) {
    field.bytes +=
        type == real_field
            ? little_endian(std::bit_cast<std::uint64_t>(parse_real(word).value_or(0)), 8)
            : little_endian(parse_integer(word).value_or(0), type == short_field ? 2 : 4);
  }
  return field;
}

/// The directory, for byte `start` of the file, and then the values that do not fit into it.
std::string tiff_seed_directory(const TiffSeedFields& fields, std::size_t start, bool is_last) {
  const std::size_t end = start + 6 + (12 * fields.size());
  std::string entries = little_endian(fields.size(), 2);
  std::string values;
  for (const auto& [tag, field] : fields) {
    std::string inside = field.bytes;
    if (inside.size() > 4) {
      inside = little_endian(end + values.size(), 4);
      values += field.bytes;
    }
    inside.resize(4);
    entries += little_endian(tag, 2) + little_endian(field.type, 2) +
               little_endian(field.count(), 4) + inside;
  }
  return entries + little_endian(is_last ? 0 : end + values.size(), 4) + values;
}

/// The first text is the pages' count, bits, sample format, samples and orientation. Pages have
/// 2 x 12 pixels, and all hold the same.
std::string wrap_tiff_fields(std::string_view input) {
  std::vector<std::string> texts = split(input, '\0');
  texts.resize(7);
  std::vector<std::string> form = split(texts[0], ' ');
  form.resize(5);
  const auto one = [](const std::string& text) { return tiff_seed_numbers(short_field, text); };
  const std::int64_t pages = (parse_integer(form[0]).value_or(0) & 15) + 1;
  const std::int64_t samples = (parse_integer(form[3]).value_or(0) & 3) + 1;
  const std::int64_t bits = parse_integer(form[1]).value_or(0) & 127;
  const TiffSeedFields page{{256, one("2")},
                            {257, one("12")},
                            {258, one(std::to_string(bits))},
                            {262, one("1")},
                            {273, one("8")},
                            {274, one(form[4])},
                            {277, one(std::to_string(samples))},
                            {279, one(std::to_string(12 * (((2 * samples * bits) + 7) / 8)))},
                            {339, one(form[2])}};
  TiffSeedFields first = page;
  first[270] = {text_field, texts[1] + '\0'};
  first[42113] = {text_field, texts[2] + '\0'};
  first[34735] = tiff_seed_numbers(short_field, texts[3]);
  first[33550] = tiff_seed_numbers(real_field, texts[4]);
  first[33922] = tiff_seed_numbers(real_field, texts[5]);
  first[34264] = tiff_seed_numbers(real_field, texts[6]);
  constexpr std::size_t pixel_bytes = 2048;
  std::string file = "II" + little_endian(42, 2) + little_endian(8 + pixel_bytes, 4) +
                     std::string(pixel_bytes, '\0');
  for (std::int64_t index = 0; index < pages; ++index) {
    file += tiff_seed_directory(index == 0 ? first : page, file.size(), index + 1 == pages);
  }
  return file;
}

std::vector<std::string> tiff_seeds(const Path& /*folder*/) {
  const auto seed = [](const std::vector<std::string>& texts) {
    return join(texts, std::string(1, '\0'));
  };
  const std::string ome =
      R"(<OME UUID="u"><Image><Pixels DimensionOrder="XYCZT" SizeX="2" SizeY="12" SizeC="2" )"
      R"(SizeZ="2" SizeT="1" PhysicalSizeX="5" PhysicalSizeXUnit="nm"><TiffData PlaneCount="3"/>)"
      R"(<TiffData IFD="3" FirstC="1" FirstZ="1"><UUID FileName="old">u</UUID></TiffData>)"
      R"(</Pixels></Image></OME>)";
  return {seed({"5 8 1 0 1", "ImageJ=1\nimages=6\nchannels=2\nslices=3\nunit=um\nspacing=2\n"}),
          seed({"0 16 2 0 6", "ImageJ=1\nimages=4\nframes=2\norder=ctz\nunit=nm\nzunit=um\n"}),
          seed({"3 8 1 0 1", ome}),
          seed({"11 8 1 0 1", R"({"shape": [12, 12, 2]})"}),
          seed({"5 8 1 1 1", R"({"shape": [2, 3, 12, 2, 2], "axes": "TYXZC", "truncated": true})"}),
          seed({"0 32 3 0 7", "", "-3.40282e38", "1 1 0 2 1025 0 1 2 3072 0 1 32612", "2 3 0",
                "0 0 0 500 900 0"}),
          seed({"0 4 1 2 1", "", "7", "", "", "", "1 2 0 3 4 5 0 6 0 0 0 0 0 0 0 1"})};
}

void fuzz_tiff(std::string_view input, const Path& folder) {
  const Path path = place_input(folder / "input", wrap_tiff_fields(input));
  image_file_role(path);
  const ImageShape shape = read_image_shape(path);
  const Image image = read_image(path);
  require_promise(
      image.pixels.sizes().equals({shape.frames, shape.height, shape.width, shape.channels}),
      "the pixels have the shape that the header gave");
  require_promise(image.frames() % image.described.time_points == 0,
                  "each time point has the same frames");
  require_promise(read_mask(path, image.grid()).labels.size(0) == image.frames(),
                  "a mask lies on its own grid");
}

}  // namespace

const FuzzTarget kTiffTarget{"tiff", tiff_seeds, fuzz_tiff};

}  // namespace fovea
