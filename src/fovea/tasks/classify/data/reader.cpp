#include "fovea/tasks/classify/data/reader.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/study.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/labels/class_map.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/labels/numbers.h"

namespace fovea::classify {
namespace {

bool is_table_input(const Path& input) {
  const std::set<std::string> suffixes = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls"};
  return std::filesystem::is_regular_file(input) &&
         suffixes.contains(lowercase(input.extension().string())) && !has_image_content(input);
}

/// The same for every size that can be chosen by default, because a resumed run knows the size
/// before it reads the images, and must keep the pixels that the first start kept.
std::int64_t cached_side_for(std::int64_t input_side) {
  return input_side <= 512 ? 640 : input_side * 3 / 2;
}

}  // namespace

Listing LabelledImageReader::list_labels(const Path& source, bool is_validation) {
  CatalogOptions columns = settings_.columns;
  if (is_validation) {
    columns.label_kind = scheme_.has_numbers() ? "number" : "class";
  }
  Catalog catalog = read_catalog(source, columns, settings_.remembered);
  if (settings_.multi_label.value_or(catalog.scheme.multi_label) != catalog.scheme.multi_label) {
    throw InputError(
        catalog.scheme.multi_label
            ? fmt::format(
                  "{}: has several labels per image, but the model tells one class; name its "
                  "column with --label-column",
                  source.string())
            : fmt::format(
                  "{}: has one class per image; expected labels: the long layout, a 0/1 column "
                  "for each (repeat --label-column), or --separator",
                  source.string()));
  }
  if (is_validation) {
    hold_out(catalog, scheme_, source);
  } else {
    scheme_ = catalog.scheme;
  }
  return std::move(catalog.listing);
}

Listing LabelledImageReader::list(const Path& data, bool is_validation) {
  Listing listing = list_labels(data, is_validation);
  locate_images(listing.cases, data, settings_.columns.root);
  return listing;
}

Listing LabelledImageReader::list_inputs(const std::vector<Path>& inputs) {
  Listing all;
  std::set<Path> seen;
  for (auto input = inputs.begin(); input != inputs.end();) {
    // Together, as one file may be a part of another.
    const auto next_table = std::find_if(input, inputs.end(), is_table_input);
    for (const Path& file : collect_images(std::vector(input, next_table))) {
      if (seen.insert(absolute_path(file)).second) {
        all.cases.push_back(
            {.name = file.string(), .images = {{kMainImage, {.path = file}}}, .detail = Record()});
      }
    }
    if (input = next_table; input != inputs.end()) {
      Listing table =
          read_unlabelled_table(*input, settings_.columns, settings_.remembered).listing;
      locate_images(table.cases, *input++, settings_.columns.root);
      std::ranges::move(table.cases, std::back_inserter(all.cases));
      std::ranges::move(table.used_columns, std::back_inserter(all.used_columns));
    }
  }
  return all;
}

ReaderTraits LabelledImageReader::traits() const {
  ReaderTraits traits{.reads_tables = true, .scores_without_images = true};
  if (settings_.input_side) {
    traits.cached_side = cached_side_for(*settings_.input_side);
  }
  return traits;
}

void LabelledImageReader::read_labels(Study& study) {
  for (Case& listed : study.cases) {
    auto& record = listed.as<Record>();
    record.is_held_out = record.is_held_out && !settings_.holds_nothing_out;
    // A column `series` without positions may as well name a protocol, such as T1.
    const bool is_slice = scheme_.multi_label || record.position;
    if (is_slice && listed.patient.empty() &&
        listed.facts().dicom.value_or(DicomInfo()).patient.empty()) {
      listed.patient = record.series;
    }
  }
  if (scheme_.has_numbers()) {
    read_numbers(study, scheme_);
    return;
  }
  map_classes(study.cases, scheme_);
  study.classes = class_list(study.cases, scheme_);
  if (settings_.columns.classes.empty() &&
      sorted_names(study.classes) == sorted_names(settings_.remembered.classes)) {
    study.classes = settings_.remembered.classes;
  }
  append(study.findings, match_labels(study.cases, study.classes, scheme_));
}

const LabelScheme& scheme_of(const Study& study) {
  return study.reader<LabelledImageReader>().scheme();
}

}  // namespace fovea::classify
