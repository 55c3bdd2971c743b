#include "fovea/tasks/classify/example.h"

#include <ATen/ATen.h>

#include <array>
#include <cmath>
#include <numbers>

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/random.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/image.h"

namespace fovea::classify {
namespace {

constexpr std::int64_t kScanSide = 64;

/// Noise [side, side] of about unit size that varies over `side / cells` pixels.
at::Tensor smooth_noise(std::int64_t cells, Random& random) {
  return resize_bilinear(normal_noise(random, {cells, cells, 1}), kScanSide, kScanSide).squeeze(2);
}

/// 1 inside a round outline and 0 outside, with a soft edge. `lobes` makes it irregular.
at::Tensor lesion_mask(double lobes, Random& random) {
  const at::Tensor pixels = at::arange(kScanSide, at::kFloat);
  const at::Tensor x = (pixels - random.uniform(20, 44)).unsqueeze(0);
  const at::Tensor y = (pixels - random.uniform(20, 44)).unsqueeze(1) * random.uniform(1, 1.3);
  const std::int64_t count = random.integer(4, 8);
  const at::Tensor waves =
      (at::atan2(y, x) * count + random.uniform(0, 2 * std::numbers::pi)).sin();
  return (random.uniform(8, 14) * (1 + lobes * waves) - at::hypot(x, y)).sigmoid();
}

void write_scan(const Path& path, const at::Tensor& echo, Random& random) {
  const at::Tensor across = smooth_noise(40, random);
  const at::Tensor speckle = 0.55 + 0.5 * at::hypot(across, smooth_noise(40, random));
  write_png(path, (echo * speckle * 255).clamp(0, 255).round().to(at::kByte).unsqueeze(2));
}

at::Tensor tissue(double unevenness, Random& random) {
  const double gain = random.uniform(0.4, 0.6);
  const at::Tensor fading = at::linspace(1.1, 0.85, kScanSide).unsqueeze(1);
  return gain * fading * (1 + unevenness * smooth_noise(7, random));
}

/// Tg, Anti-TG, Anti-TPO, T3, T4 and TSH: log-normal, with raised antibodies and TSH when ill.
std::vector<std::string> made_up_serology(bool ill, Random& random) {
  constexpr std::array kHealthy = {15.0, 20.0, 12.0, 1.8, 100.0, 1.8};
  constexpr std::array kFactorWhenIll = {0.9, 2.2, 3.0, 0.95, 0.9, 1.6};
  constexpr std::array kSpread = {0.6, 0.5, 0.5, 0.15, 0.15, 0.4};
  std::vector<std::string> cells(kHealthy.size());
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const double typical = kHealthy[index] * (ill ? kFactorWhenIll[index] : 1);
    cells[index] = fmt::format("{:.2f}", typical * std::exp(kSpread[index] * random.normal()));
  }
  return cells;
}

std::vector<std::string> joined_cells(std::vector<std::string> first,
                                      const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

constexpr const char* kLesionRecipe = R"(# Synthetic ultrasound, a folder per class.
#   fovea train classify --config recipe.toml --out run
data = "images"
model = "resnet18"
epochs = 10
batch-size = 16
)";

constexpr const char* kImageStageRecipe = R"(# Synthetic thyroid scans, stage 1: images alone.
#   fovea train classify --config recipe.toml --out stage1
data = "patients.csv"
group-column = "patient"
model = "resnet18"
epochs = 6
batch-size = 16
)";

constexpr const char* kFusionStageRecipe =
    R"(# Synthetic thyroid scans, stage 2: a table branch on the frozen image model.
#   fovea train classify --config recipe-fusion.toml --init stage1 --out stage2
# Training draws serology from the unpaired pool. Without the `pool` line it uses each patient's
# own, as validation always does.
data = "patients.csv"
group-column = "patient"
feature-column = ["Tg", "Anti-TG", "Anti-TPO", "T3", "T4", "TSH"]
pool = "serology.csv"
init-partial = true
train-only = ["fc.*", "antibody_net.*"]
epochs = 6
batch-size = 16
)";

}  // namespace

Json write_lesion_example(const Path& folder, std::int64_t seed) {
  constexpr int kPerClass = 120;
  const std::array<std::string, 3> classes = {"cyst", "mass", "normal"};
  for (const std::string& name : classes) {
    for (int number = 1; number <= kPerClass; ++number) {
      Random random(Key(seed).with(name).with(number));
      at::Tensor echo = tissue(0.12, random);
      if (name != "normal") {
        const double darkening =
            name == "cyst" ? random.uniform(0.8, 1) : random.uniform(0.45, 0.7);
        echo *= 1 - darkening * lesion_mask(name == "cyst" ? 0 : 0.3, random);
      }
      write_scan(folder / "images" / name / fmt::format("{}-{:03}.png", name, number), echo,
                 random);
    }
  }
  write_file(folder / "recipe.toml", kLesionRecipe);
  return {{"samples", kPerClass * classes.size()}, {"recipe", (folder / "recipe.toml").string()}};
}

Json write_thyroid_example(const Path& folder, std::int64_t seed) {
  constexpr int kPatients = 150;
  constexpr int kPoolRows = 400;
  const std::vector<std::string> serology_headers = {"Tg", "Anti-TG", "Anti-TPO",
                                                     "T3", "T4",      "TSH"};
  CsvWriter paired(folder / "patients.csv",
                   joined_cells({"image_name", "label", "patient"}, serology_headers));
  for (int patient = 1; patient <= kPatients; ++patient) {
    Random random(Key(seed).with("patient").with(patient));
    const bool ill = patient % 2 == 0;
    const std::vector<std::string> serology = made_up_serology(ill, random);
    // The two ranges overlap, so the images alone cannot settle every case.
    const double unevenness = ill ? random.uniform(0.14, 0.45) : random.uniform(0.02, 0.26);
    for (const char* lobe : {"left", "right"}) {
      const std::string image = fmt::format("images/P{:03}-{}.png", patient, lobe);
      write_scan(folder / image, tissue(unevenness, random), random);
      paired.write_row(
          joined_cells({image, ill ? "1" : "0", fmt::format("P{:03}", patient)}, serology));
    }
  }
  paired.commit();

  CsvWriter pool(folder / "serology.csv",
                 joined_cells(serology_headers, {"hashimoto_thyroiditis"}));
  for (int row = 0; row < kPoolRows; ++row) {
    Random random(Key(seed).with("pool").with(row));
    pool.write_row(joined_cells(made_up_serology(row % 2 == 1, random), {std::to_string(row % 2)}));
  }
  pool.commit();
  write_file(folder / "recipe.toml", kImageStageRecipe);
  write_file(folder / "recipe-fusion.toml", kFusionStageRecipe);
  return {{"samples", 2 * kPatients}, {"recipe", (folder / "recipe.toml").string()}};
}

}  // namespace fovea::classify
