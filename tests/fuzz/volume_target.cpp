#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/volume/volume.h"
#include "fovea/io/volume/volume_header.h"
#include "fuzz/target.h"
#include "fuzz/wrapping.h"

namespace fovea {
namespace {

std::string seed_nifti_2() {
  using namespace std::string_literals;
  std::string bytes = little_endian(kNifti2Bytes, 4) + "n+2\0\r\n\x1a\n"s + little_endian(4, 2) +
                      little_endian(16, 2) + little_endian(2, 8) + little_endian(2, 8) +
                      little_endian(2, 8);
  bytes.resize(kNifti2Bytes + 4);
  return bytes + "abcdefgh";
}

std::vector<std::string> volume_seeds(const Path& folder) {
  place_input(folder / "part1.raw", "abcd");
  place_input(folder / "part2.raw", "efgh");
  const std::string text =
      "NRRD0004\ntype: short\ndimension: 2\nsizes: 2 2\nspacings: 1 2\nunits: \"um\" \"m\"\n"
      "encoding: ascii\nline skip: 1\n\nskipped\n1 2, 3 4";
  const std::string numbered =
      "NRRD0005\n# note\nkey:=value\ntype: uchar\ndimension: 3\nspace dimension: 2\nsizes: 2 2 2\n"
      "kinds: vector space space\nspace directions: none (1,0) (0,1)\nencoding: raw\n"
      "data file: part%d.raw 1 2 1 2\n";
  const std::string listed =
      "NRRD0004\ntype: int\ndimension: 1\nsizes: 2\nendian: big\nencoding: raw\nbyte skip: -1\n"
      "data file: LIST\npart1.raw\npart2.raw\n";
  const std::string detached =
      "NDims = 2\nDimSize = 2 1\nElementSize = 2 2\nElementNumberOfChannels = 2\nHeaderSize = -1\n"
      "ElementByteOrderMSB = True\nElementType = MET_UCHAR\nElementDataFile = part1.raw\n";
  std::vector<std::string> seeds{seed_nifti_2(), text, numbered, listed, detached};
  const ImageDescription described{.place = {Geometry{.is_anatomical = true}}};
  for (const char* name : {"seed.nii", "seed.nii.gz", "seed.nrrd", "seed.mha"}) {
    write_volume(folder / name, at::arange(12, at::kFloat).view({2, 1, 3, 2}), described);
    seeds.push_back(read_file(folder / name));
  }
  return seeds;
}

void fuzz_volume(std::string_view input, const Path& folder) {
  const std::string_view start = input.substr(0, kImageStartBytes);
  // A header may name any file, and the fuzzer keeps to its own folder.
  const bool names_other_folder =
      !starts_like_nifti(start) && input.substr(0, input.find("\n\n")).find('/') != input.npos;
  if (names_other_folder ||
      !(starts_like_nifti(start) || start.starts_with("NRRD000") || starts_like_metaimage(start))) {
    throw InputError("{}: another format", folder.string());
  }
  const Path path = place_input(folder / "input", input);
  const ImageShape shape = read_image_shape(path);
  const Image image = read_image(path, {.as_labels = input.size() % 2 == 1});
  require_promise(
      image.pixels.sizes().equals({shape.frames, shape.height, shape.width, shape.channels}),
      "the voxels have the shape that the header gave");
  require_promise(image.described.place.geometry.value_or(Geometry()).is_sound(),
                  "the geometry is sound");
}

}  // namespace

const FuzzTarget kVolumeTarget{"volume", volume_seeds, fuzz_volume};

}  // namespace fovea
