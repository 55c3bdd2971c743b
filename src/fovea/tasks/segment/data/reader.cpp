#include "fovea/tasks/segment/data/reader.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/case_tables.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/segment/data/layout.h"
#include "fovea/tasks/segment/data/masks.h"
#include "fovea/tasks/segment/data/scan.h"
#include "fovea/tasks/segment/data/scan_files.h"

namespace fovea::segment {
namespace {

/// An Image has no 32-bit integers, and a float holds them up to here.
constexpr std::int64_t kLargestLabel = 1 << 24;

Image mask_as_image(const Mask& mask, const Path& file) {
  at::Tensor pixels = mask.labels.unsqueeze(3);
  if (pixels.scalar_type() != at::kByte) {
    if (pixels.min().item<std::int64_t>() < -kLargestLabel ||
        pixels.max().item<std::int64_t>() > kLargestLabel) {
      throw InputError("{}: it has labels beyond {}, which is the limit; number them from 1",
                       file.string(), kLargestLabel);
    }
    pixels = pixels.to(at::kFloat);
  }
  return {.pixels = pixels, .described = {.place = mask.place, .passed_over = mask.passed_over}};
}

void select_classes(LabelRules& rules, const std::vector<std::string>& wanted) {
  const LabelSet named = rules.known;
  rules.known.values.clear();
  rules.known.names.clear();
  rules.known.is_selection = true;
  for (const std::string& entry : wanted) {
    const std::size_t mark = std::min(entry.find('='), entry.size());
    std::optional<std::int64_t> value = parse_integer(trim(entry.substr(0, mark)));
    if (const auto found = std::ranges::find(named.names, entry); found != named.names.end()) {
      value = named.values[found - named.names.begin()];
    }
    if (!value) {
      rules.wanted_names.push_back(entry);
      continue;
    }
    if (*value == 0 || std::abs(*value) > kLargestLabel || rules.known.position_of(*value)) {
      throw InputError(
          "--classes: expected each value once, within {}, and not 0, which is the background; "
          "found '{}'",
          kLargestLabel, entry);
    }
    const std::optional<std::int64_t> position = named.position_of(*value);
    rules.known.add(*value, position && (mark == entry.size() || named.names[*position] == entry)
                                ? named.names[*position]
                            : mark < entry.size() ? trim(entry.substr(mark + 1))
                                                  : fmt::format("label {}", *value));
  }
}

void drop_ignored_class(LabelSet& labels) {
  if (const std::optional<std::int64_t> position = labels.position_of(labels.ignored.value_or(0))) {
    labels.values.erase(labels.values.begin() + *position);
    labels.names.erase(labels.names.begin() + *position);
  }
}

}  // namespace

ScanReader::ScanReader(const Options& options, const Job& job, std::optional<ModelSpec> model,
                       LabelSet predicted_classes)
    : options_(options),
      command_(job.command),
      are_classes_certain_(job.options != nullptr && job.options->given(options.instances)),
      model_(std::move(model)),
      labels_(std::move(predicted_classes)) {}

Listing ScanReader::list(const Path& data, bool is_validation) {
  if (has_table_suffix(data)) {
    const auto table = std::make_shared<const Table>(read_table(data, sample_headers()));
    const std::optional<std::size_t> masks = mask_column_of(*table, options_);
    return masks ? list_table_layout(table, options_, masks)
                 : cases_around_table(*this, data, is_validation);
  }
  const Path folder = data.filename() == "dataset.json" ? absolute_path(data).parent_path() : data;
  if (!std::filesystem::is_directory(folder)) {
    throw InputError("{}: expected a folder of images and masks, or a table of them",
                     data.string());
  }
  if (!is_validation && std::filesystem::exists(folder / "dataset.json")) {
    dataset_json_ = read_dataset_json(folder / "dataset.json");
  }
  Options own = options_;
  if (is_validation && !child_folder(folder, {"masks", "mask", "labels", "label"}).empty()) {
    own.masks.clear();
  }
  Listing listing = list_folder_layout(folder, own, command_ == Command::score);
  has_masks_alone_ = std::ranges::any_of(listing.cases, [](const Case& scan) {
    return !scan.fault && scan.file() == scan.file(kMaskRole);
  });
  return listing;
}

Listing ScanReader::list_inputs(const std::vector<Path>& inputs) {
  if (inputs.size() == 1 && has_table_suffix(inputs.front())) {
    return list_table_layout(
        std::make_shared<const Table>(read_table(inputs.front(), sample_headers())), options_,
        std::nullopt);
  }
  Listing listing = Reader::list_inputs(inputs);
  std::vector<Path> folders = inputs;
  std::erase_if(folders, [](const Path& input) { return !std::filesystem::is_directory(input); });
  for (Case& scan : listing.cases) {
    scan.detail = ScanDetail{.output = name_below_any(scan.file(), folders)};
  }
  const Preparation& wanted = model_.value().preparation;
  if (wanted.has_channel_files || (wanted.channels() > 1 && !wanted.is_colour)) {
    if (Cases joined = with_channel_files_joined(listing.cases); !joined.empty()) {
      listing.cases = std::move(joined);
      return listing;
    }
  }
  if (wanted.takes_volumes) {
    listing.cases = with_series_joined(std::move(listing.cases), listing.findings);
  }
  return listing;
}

ReaderTraits ScanReader::traits() const {
  return {.reads_tables = true,
          .has_near_duplicates = !has_masks_alone_,
          .size_matters = false,
          .is_cached = false};
}

Image ScanReader::decode(const Case& listed, const std::string& role,
                         const ImageReadOptions& options) const {
  const Path& file = listed.file(role);
  if (role == kMaskRole || has_masks_alone_) {
    return mask_as_image(read_case_mask(listed, file), file);
  }
  const std::optional<DicomVolume>& series = listed.as<ScanDetail>().series;
  return series ? read_dicom_volume(*series, file.parent_path(), options)
                : read_image(file, options);
}

void ScanReader::read_labels(Study& study) {
  LabelRules rules{.doubts_classes = !are_classes_certain_};
  if (model_) {
    rules.known = model_->labels;
    rules.closed_by = "the model";
  } else if (dataset_json_) {
    rules.known = dataset_json_->labels;
    rules.closed_by = dataset_json_->path.string();
  } else {
    rules.known = labels_;
  }
  rules.known.are_instances |= options_.instances;
  rules.known.ignored = options_.ignore_label ? options_.ignore_label : rules.known.ignored;
  if (!options_.classes.empty()) {
    if (rules.known.are_instances) {
      throw InputError("--classes and --instances exclude each other, as objects have no classes");
    }
    select_classes(rules, options_.classes);
  }
  if (rules.known.ignored == 0) {
    throw InputError(
        "--ignore-label: 0 is the background; give unlabelled pixels another value, such as 255");
  }
  drop_ignored_class(rules.known);
  if (!model_ && !has_masks_alone_) {
    find_channel_faults(study.cases, dataset_json_);
  }
  labels_ = settle_labels(study, rules);
}

}  // namespace fovea::segment
