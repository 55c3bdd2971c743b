#include "fovea/tasks/series/example/example.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/text.h"
#include "fovea/io/dicom/dicom_writer.h"
#include "fovea/tasks/classify/data/reader.h"
#include "fovea/tasks/classify/features/feature_writer.h"
#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/classify/model/model_options.h"
#include "fovea/tasks/series/example/phantom.h"
#include "fovea/train/run/weights.h"

namespace fovea::series {
namespace {

constexpr std::string_view kSliceRecipe =
    R"(# Stage 1, on synthetic head CT: a model of single slices.
#   fovea train classify --config slices.toml --out slices
#   fovea predict slices train --features --views 4 --out features.h5
data = "train.csv"
root = "train"
image-size = 32
epochs = 16
batch-size = 32

# From random weights, these learn far sooner than the published learned windows and max head.
window = "fixed"
head = "average"
)";

constexpr std::string_view kSeriesRecipe =
    R"(# Stage 2: a model of whole series, on the features of stage 1.
#   fovea train series --config series.toml --out series
#   fovea predict series test --format long --out submission.csv
#   fovea score series submission.csv test.csv
data = "features.h5"
labels = "train.csv"
epochs = 24
average-best = 3
)";

constexpr std::string_view kQuickSeriesRecipe =
    R"(# A first look that needs no stage 1. These features come from a slice model with random weights,
# so the scores are poor; slices.toml and series.toml are the real chain.
data = "untrained-features.h5"
labels = "train.csv"
epochs = 10
)";

// The images of `name`, and their labels as NAME.csv and NAME-wide.csv.
Cases write_cohort(const Path& folder, const std::string& name, std::int64_t patients, Key key) {
  const std::vector<std::string>& labels = classify::head_ct_labels();
  std::vector<std::string> header = {"image", "patient", "series", "position"};
  header.insert(header.end(), labels.begin(), labels.end());
  CsvWriter wide(folder / (name + "-wide.csv"), header);
  CsvWriter long_form(folder / (name + ".csv"), {"ID", "Label"});
  Cases slices;
  for (std::int64_t number = 0; number < patients; ++number) {
    const Phantom phantom = draw_phantom(number, key.with(number));
    const std::string patient = fmt::format("{}-{:04}", name, number + 1);
    for (std::int64_t slice = 0; slice < phantom.labels.size(0); ++slice) {
      // As in the contest, a file's name says nothing about its place in the series.
      const std::string image =
          fmt::format("ID_{:012x}", key.with(number).with(slice).bits() >> 16U);
      const Path file = folder / name / (image + ".dcm");
      const double position = 5.0 * static_cast<double>(slice) - 20;
      write_ct_slice(file, phantom.hounsfield[slice],
                     {.patient_id = patient,
                      .instance_number = slice + 1,
                      .position_mm = position,
                      .pixel_spacing_mm = 3.5});
      std::vector<std::string> cells = {image, patient, patient + "-1", csv_number(position)};
      for (std::int64_t label = 0; label < std::ssize(labels); ++label) {
        cells.emplace_back(phantom.labels[slice][label].item<bool>() ? "1" : "0");
        long_form.write_row({image + "_" + labels[label], cells.back()});
      }
      wide.write_row(cells);
      slices.push_back({.name = image,
                        .images = {{kMainImage, {.path = file}}},
                        .patient = patient,
                        .detail = classify::Record()});
    }
  }
  wide.commit();
  long_form.commit();
  return slices;
}

void write_untrained_features(const Path& folder, const Cases& slices, std::int64_t seed) {
  classify::ModelOptions options;
  options.model = "resnet18";
  options.window = "learned";
  options.head = "max";
  options.image_size = 32;
  classify::choose_the_rest(options);
  const classify::ModelSpec spec =
      classify::make_spec(options, classify::head_ct_labels(), true, {});
  at::manual_seed(Key(seed).with("slice model").bits());
  const ModelFile model{.info = classify::to_model_info(spec),
                        .weights = state_of(classify::Network(spec.architecture))};
  const Study study = study_in_memory(std::make_shared<classify::LabelledImageReader>(), slices);
  const auto writer =
      classify::feature_writer(folder / "untrained-features.h5", study, model, seed);
  classify::ClassifierEnsemble(
      {model}, {.machine = set_up_machine({.device = "cpu"}), .views = 2, .seed = seed})
      .predict(study, study.all(), Purpose::prediction,
               [&](std::int64_t index, const Fields& predicted) { writer->add(index, predicted); });
  writer->commit();
}

}  // namespace

Json write_head_ct_example(const Path& folder, std::int64_t patients, std::int64_t seed) {
  const Cases training = write_cohort(folder, "train", patients, Key(seed).with("train"));
  write_cohort(folder, "test", (patients + 3) / 4, Key(seed).with("test"));
  write_untrained_features(folder, training, seed);
  write_file(folder / "slices.toml", kSliceRecipe);
  write_file(folder / "series.toml", kSeriesRecipe);
  write_file(folder / "recipe.toml", kQuickSeriesRecipe);
  return {{"samples", training.size()},
          {"recipe", (folder / "recipe.toml").string()},
          {"next", fmt::format("fovea train classify --config {} --out {}",
                               shell_quoted((folder / "slices.toml").string()),
                               shell_quoted((folder / "slices").string()))}};
}

}  // namespace fovea::series
