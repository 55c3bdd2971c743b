#include "fovea/tasks/classify/features/feature_writer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <unordered_map>

#include "fovea/data/study/split/split_file.h"
#include "fovea/tasks/classify/features/feature_file.h"
#include "fovea/tasks/classify/features/slices.h"
#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/classify/scores/prediction_writer.h"

namespace fovea::classify {
namespace {

/// Gives different texts the numbers 1, 2 and so on. An empty one stays empty.
class Numbering {
 public:
  std::string operator()(const std::string& text) {
    return text.empty() ? ""
                        : std::to_string(numbers_.emplace(text, numbers_.size() + 1).first->second);
  }

 private:
  std::unordered_map<std::string, std::size_t> numbers_;
};

/// The innermost folder that holds all the slices' files.
Path common_folder(const std::vector<SliceInfo>& slices) {
  Path folder = Path(slices.front().path).parent_path();
  for (const SliceInfo& slice : slices) {
    while (path_below(slice.path, folder).empty()) {
      folder = folder.parent_path();
    }
  }
  return folder;
}

/// Names keep no folder above the images' own. Paths start at `home`, and are dropped where they
/// would spell out the whole way from the root.
void make_relative(std::vector<SliceInfo>& slices, const Path& home) {
  const Path images = common_folder(slices);
  const bool share_a_folder = *std::next(images.begin(), images.has_relative_path() ? 1 : 0) ==
                              *std::next(home.begin(), home.has_relative_path() ? 1 : 0);
  for (SliceInfo& slice : slices) {
    const Path file = slice.path;
    if (const Path name = slice.image; name.is_absolute() || *name.begin() == "..") {
      slice.image =
          file.lexically_relative(images.parent_path()).generic_string() + frame_mark(slice.frame);
    }
    slice.path = share_a_folder ? file.lexically_relative(home).generic_string() : "";
  }
}

void take_run_split(std::vector<SliceInfo>& slices, const ModelFile& model) {
  const Path file = model.path.parent_path() / "split.csv";
  if (!model.path.empty() && std::filesystem::exists(file)) {
    const SplitTable split = parse_stored_split(read_file(file), file);
    std::vector<std::string> names(split.rows.size());
    std::ranges::transform(split.rows, names.begin(), [](const SplitTable::Row& row) {
      return without_validation_mark(row.sample);
    });
    const auto found = find_slices(slices, names);
    for (std::size_t row = 0; row < names.size(); ++row) {
      if (const std::optional<std::size_t> slice = found[row]) {
        slices[*slice].subset = split.rows[row].subset;
      }
    }
  }
  // Another folder may have the same names, so what the model remembers counts for more.
  const std::vector<std::uint64_t>& trained_on = model.info.provenance.trained_on;
  for (SliceInfo& slice : slices) {
    if (trained_on.empty() || slice.content.value_or(0) == 0) {
      continue;
    }
    if (std::ranges::binary_search(trained_on, slice.content.value_or(0))) {
      slice.subset = slice.subset.value_or(Subset::train);
    } else if (slice.subset == Subset::train) {
      slice.subset.reset();
    }
  }
}

/// The slice model's run knew an enhanced file as one sample, so its frames share its subset.
void take_run_split_by_file(std::vector<SliceInfo>& slices, const ModelFile& model) {
  std::vector<SliceInfo> files;
  std::vector<std::size_t> file_numbers;
  for (const SliceInfo& slice : slices) {
    if (!slice.frame) {
      files.push_back(slice);
    } else if (files.empty() || files.back().path != slice.path) {
      files.push_back(
          {.image = slice.image.substr(0, slice.image.size() - frame_mark(slice.frame).size()),
           .path = slice.path,
           .content = whole_file_content(slice.path)});
    }
    file_numbers.push_back(files.size() - 1);
  }
  take_run_split(files, model);
  for (std::size_t slice = 0; slice < slices.size(); ++slice) {
    slices[slice].subset = files[file_numbers[slice]].subset;
  }
}

SlicePlace place_of_input(const Case& slice) { return place_of(slice, slice.facts().dicom); }

class FeatureWriter : public PredictionWriter {
 public:
  FeatureWriter(const Path& path, const Study& study, const ModelFile& model, std::int64_t seed)
      : home_(absolute_path(path).parent_path()),
        study_(study),
        model_(model),
        seed_(seed),
        writer_(path),
        stack_numbers_(study.cases.size()) {
    StackedSlices stacked = stack_slices(study, study.all(), place_of_input);
    for (std::size_t stack = 0; stack < stacked.stacks.size(); ++stack) {
      for (const std::int64_t slice : stacked.stacks[stack]) {
        stack_numbers_[slice] = std::to_string(stack + 1);
      }
    }
    findings_ = std::move(stacked.findings);
  }

  void add(std::int64_t index, const Fields& predicted) override {
    const Case& slice = study_[index];
    slices_.push_back({.image = slice.name,
                       .path = absolute_path(slice.file()).string(),
                       .series = stack_numbers_[index],
                       .patient = patients_(slice.patient),
                       .position = place_of_input(slice).position,
                       .content = slice.content,
                       .frame = slice.images.at(kMainImage).row});
    writer_.append("features", predicted[kFeatures].unsqueeze(0));
  }

  Json commit() override {
    take_run_split_by_file(slices_, model_);
    make_relative(slices_, home_);
    write_feature_columns(writer_, slices_, model_, seed_);
    writer_.commit();
    return {{"findings", to_json(findings_)}};
  }

 private:
  Path home_;
  const Study& study_;
  const ModelFile& model_;
  std::int64_t seed_;
  Hdf5Writer writer_;
  std::vector<SliceInfo> slices_;
  /// Of each case; empty without a series.
  std::vector<std::string> stack_numbers_;
  Findings findings_;
  Numbering patients_;
};

}  // namespace

std::unique_ptr<PredictionWriter> feature_writer(const Path& path, const Study& study,
                                                 const ModelFile& model, std::int64_t seed) {
  require_file_name(path);
  return std::make_unique<FeatureWriter>(path, study, model, seed);
}

}  // namespace fovea::classify
