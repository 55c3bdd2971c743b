#include "fovea/io/image/image.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/io/dicom/dicom_writer.h"
#include "fovea/io/image/pixel_canvas.h"
#include "support/helpers.h"

namespace fovea {
namespace {

at::Tensor counting_pixels(at::IntArrayRef shape, at::ScalarType type) {
  const std::int64_t limit = type == at::kByte ? 256 : 65536;
  return (at::arange(c10::multiply_integers(shape)) * 997 % limit).view(shape).to(type);
}

bool same_pixels(const at::Tensor& found, const at::Tensor& expected) {
  return found.dtype() == expected.dtype() &&
         at::equal(found.to(at::kFloat), expected.to(at::kFloat));
}

TEST(Image, WrittenFilesReadBackTheSame) {
  const ScratchFolder folder;
  for (const at::ScalarType type : {at::kByte, at::kUInt16, at::kFloat}) {
    for (std::int64_t channels = 1; channels <= 5; ++channels) {
      // Planes in memory, and long enough for several strips.
      const at::Tensor pages = counting_pixels({2, channels, 150, 131}, type).permute({0, 2, 3, 1});
      write_tiff(folder / "a.tif", pages);
      EXPECT_TRUE(same_pixels(read_image(folder / "a.tif").pixels, pages));
      if (type != at::kFloat && channels <= 4) {
        write_png(folder / "a.png", pages[1]);
        EXPECT_TRUE(same_pixels(read_image(folder / "a.png").pixels[0], pages[1]));
      }
    }
  }
}

TEST(Image, PointsTurnWithTheirPixels) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    PixelCanvas canvas({1, 3, 5, 1, orientation}, at::kByte);
    const at::Tensor stored = at::arange(15, at::kByte).view({3, 5});
    for (int row = 0; row < 3; ++row) {
      canvas.put_row(0, row, stored[row].const_data_ptr());
    }
    const Image image = canvas.image();
    const ImagePoint point = upright_point({3.2, 0.9}, orientation, image.height(), image.width());
    EXPECT_EQ(image.pixels[0][static_cast<int>(point.y)][static_cast<int>(point.x)].item<int>(), 3);
  }
  const ImagePoint clockwise = upright_point({1, 0}, 6, 5, 3);
  EXPECT_EQ(std::pair(clockwise.x, clockwise.y), std::pair(3.0, 1.0));
}

TEST(Image, ACtSliceKeepsItsUnitsAndHeader) {
  const ScratchFolder folder;
  const at::Tensor units = at::arange(-1000, 1100, 100, at::kFloat).view({3, 7});
  const auto written = [&](const CtSlice& slice) {
    write_ct_slice(folder / "slice", units, slice);
    const Image image = read_image(folder / "slice");
    EXPECT_TRUE(at::equal(image.pixels.squeeze(), units));
    return image.dicom.value_or(DicomInfo{});
  };
  const DicomInfo first = written({.patient_id = "p1", .position_mm = -12.5, .rescale_slope = 0.5});
  EXPECT_EQ(first.modality, "CT");
  EXPECT_EQ(first.position, -12.5);
  EXPECT_EQ(first.window_width, 80);
  EXPECT_EQ(written({.patient_id = "p1", .instance_number = 2}).series, first.series);
  EXPECT_NE(written({.patient_id = "p1", .series_number = 2}).series, first.series);
  EXPECT_EQ(written({.patient_id = "p1", .series_number = 2}).patient, first.patient);
  EXPECT_NE(written({.patient_id = "p2"}).patient, first.patient);
}

TEST(Image, AFailedDownloadIsNamedForWhatItIs) {
  const ScratchFolder folder;
  for (const auto& [content, cause] : {std::pair{"", "a.png: the file is empty"},
                                       {"<!DOCTYPE html>", "found an HTML"},
                                       {"version https://git-lfs.github.com", "Git LFS pointer"}}) {
    write_file(folder / "a.png", content);
    EXPECT_TRUE(refuses([&] { read_image(folder / "a.png"); }, cause));
  }
  EXPECT_TRUE(
      refuses([&] { read_image(folder.path()); }, "expected the slices of one DICOM series"));
}

}  // namespace
}  // namespace fovea
