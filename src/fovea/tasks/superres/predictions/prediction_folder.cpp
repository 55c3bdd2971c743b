#include "fovea/tasks/superres/predictions/prediction_folder.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "fovea/base/error.h"
#include "fovea/base/files/files.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/io/folder.h"
#include "fovea/io/image/no_data.h"
#include "fovea/tasks/superres/data/layout.h"
#include "fovea/tasks/superres/model/enlarging.h"

namespace fovea::superres {
namespace {

/// Tells the names of true images from names that a tool has marked, as `baby` from `baby_x2_SR`.
class NameMarks {
 public:
  explicit NameMarks(const Cases& truth) {
    for (const Case& listed : truth) {
      true_keys_.insert(image_key(listed.name));
    }
  }

  /// `name` without the first of `marks` that stands between it and a true image's name.
  std::optional<std::string> unmarked(const std::string& name,
                                      const std::vector<std::string>& marks) const {
    const std::string stem = without_image_suffix(name);
    if (true_keys_.contains(image_key(name))) {
      return std::nullopt;
    }
    for (const std::string& mark : marks) {
      if (stem.ends_with(mark)) {
        std::string shorter = stem.substr(0, stem.size() - mark.size());
        if (true_keys_.contains(image_key(shorter))) {
          return shorter;
        }
      }
    }
    return std::nullopt;
  }

 private:
  std::unordered_set<std::string> true_keys_;
};

/// Why the prediction cannot be scored against the truth; empty if it can.
std::string prediction_mismatch(const Image& found, const ImageFacts& truth, int scale) {
  const auto fits = [&](std::int64_t side, std::int64_t true_side) {
    return side == true_side || side == true_side / scale * scale;
  };
  if (!fits(found.height(), truth.height) || !fits(found.width(), truth.width)) {
    return fmt::format(
        "it is {} x {}, but the truth is {} x {}, or {} x {} when cut for --scale {}",
        found.width(), found.height(), truth.width, truth.height, truth.width / scale * scale,
        truth.height / scale * scale, scale);
  }
  if (found.frames() != truth.frames) {
    return fmt::format("it has {} pages, but the truth has {}", found.frames(), truth.frames);
  }
  if (!channels_convert(colour_channels(found), colour_channels(truth))) {
    return fmt::format("the number of channels is {}; expected {}", colour_channels(found),
                       colour_channels(truth));
  }
  const at::ScalarType type = found.pixels.scalar_type();
  // Unrounded floats may stand for integers, but nothing tells what else another depth means.
  if (type != truth.type && type != at::kFloat) {
    return fmt::format("its pixels are {}, but the truth's are {}", type_name(type),
                       type_name(truth.type));
  }
  if (type == at::kFloat && !found.pixels.isfinite().all().item<bool>()) {
    return "some values are NaN or infinite; expected finite numbers";
  }
  return "";
}

class PredictionFolder : public PredictionFiles {
 public:
  PredictionFolder(const Path& folder, const Study& truth, int scale)
      : truth_(truth), scale_(scale), files_(list_images(folder)) {
    const NameMarks marks(truth.cases);
    std::set<std::string> names;
    for (const Path& file : files_) {
      const std::string name = file.lexically_relative(folder).generic_string();
      entries_.push_back({marks.unmarked(name, scale_marks(scale, "SR")).value_or(name)});
      names.insert(entries_.back().name);
    }
    // `predict` keeps the names of LR files. Beside a result, such a file is only its input.
    for (Entry& entry : entries_) {
      const auto name = marks.unmarked(entry.name, scale_marks(scale, "LR"));
      entry.name = name && !names.contains(*name) ? *name : entry.name;
    }
  }

  std::vector<Entry> entries() const override { return entries_; }

  Fields read(std::size_t entry, std::int64_t index) const override {
    Image image = read_image(files_[entry]);
    set_aside_no_data(image);
    const ImageFacts& truth = truth_[index].facts();
    if (const std::string cause = prediction_mismatch(image, truth, scale_); !cause.empty()) {
      throw InputError("{}: {}", files_[entry].string(), cause);
    }
    const at::Tensor shown =
        as_shown(image.pixels.narrow(3, 0, colour_channels(image)),
                 stored_levels(image.pixels.scalar_type(), image.full_scale, image.dicom));
    return {{enlarged_field(scale_),
             as_shown(shown, stored_levels(truth.type, truth.full_scale, truth.dicom))}};
  }

 private:
  const Study& truth_;
  int scale_;
  std::vector<Path> files_;
  std::vector<Entry> entries_;
};

}  // namespace

void write_note(const Path& folder, const FolderNote& note) {
  if (note == FolderNote()) {
    std::filesystem::remove(folder / kNoteFile);
    return;
  }
  write_file(folder / kNoteFile, json_text({{"scale", note.scale},
                                            {"pixel_type", type_name(note.range.type)},
                                            {"range", note.range.peak},
                                            {"noise", note.noise}}));
}

std::optional<FolderNote> read_note(const Path& folder) {
  const Path file = folder / kNoteFile;
  if (!std::filesystem::exists(file)) {
    return std::nullopt;
  }
  try {
    const Json json = parse_json(read_file(file), file.string());
    const FolderNote note{json.at("scale").get<int>(), data_range_from_json(json),
                          json.at("noise").get<double>()};
    if (note.scale < 1 || note.scale > kMaxScale || note.noise < 0) {
      throw InputError("the scale or the noise is out of range");
    }
    return note;
  } catch (const std::exception& failure) {
    throw InputError("{}: damaged: {}; remove it, and give --scale and --range", file.string(),
                     failure.what());
  }
}

std::optional<int> scale_of_names(const Path& folder, const Cases& truth) {
  const NameMarks marks(truth);
  for (const Path& file : list_images(folder)) {
    for (const int scale : {2, 3, 4, 8}) {
      if (marks.unmarked(file.filename().string(), scale_marks(scale, "SR"))) {
        return scale;
      }
    }
  }
  return std::nullopt;
}

std::unique_ptr<PredictionFiles> open_prediction_folder(const Path& folder, const Study& truth,
                                                        int scale) {
  return std::make_unique<PredictionFolder>(folder, truth, scale);
}

}  // namespace fovea::superres
