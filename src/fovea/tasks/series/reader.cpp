#include "fovea/tasks/series/reader.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/data/study/listing/naming.h"
#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/tasks/series/model.h"
#include "fovea/tasks/series/series.h"

namespace fovea::series {
namespace {

using classify::Record;
using classify::record_of;

Record unlabelled_record() { return {.all_unknown = true}; }

void mark_context(Cases& slices, const classify::LabelScheme& scheme) {
  for (Case& slice : slices) {
    const Record& record = record_of(slice);
    const std::size_t declared = scheme.declared_labels.size();
    if (record.all_unknown || (declared > 0 && record.unknown_labels.size() >= declared)) {
      slice.use = CaseUse::context;
      slice.subset.reset();
    }
  }
}

/// Slices that the slice model's run did not list join their patient in validation or the test.
void join_held_out_patients(Cases& slices) {
  std::unordered_map<std::string, Subset> held_out;
  for (const Case& slice : slices) {
    if (slice.is_held_out() && !slice.owner().empty()) {
      held_out.emplace(slice.owner(), slice.subset.value_or(Subset::train));
    }
  }
  for (Case& slice : slices) {
    if (const auto found = held_out.find(slice.owner()); found != held_out.end() && !slice.subset) {
      slice.subset = found->second;
    }
  }
}

void give_labels(Case& slice, const Case& row) {
  auto& record = slice.as<Record>();
  const Record& labels = record_of(row);
  if (!record.all_unknown &&
      (slice.label != row.label || record.unknown_labels != labels.unknown_labels)) {
    slice.fault =
        Finding{FindingKind::bad_label,
                Severity::error,
                fmt::format("{}: '{}' has other labels at {}", row.origin, row.name, slice.origin),
                {row.name}};
    return;
  }
  const Record own = std::exchange(record, labels);
  record.series = own.series.empty() ? labels.series : own.series;
  record.position = own.position ? own.position : labels.position;
  slice.origin = row.origin;
  slice.label = row.label;
  slice.rows.insert(slice.rows.begin(), row.rows.begin(), row.rows.end());
  slice.fault = slice.fault ? slice.fault : row.fault;
}

}  // namespace

Cases SliceReader::stored_slices(const Path& path) {
  const auto& file = *files_.emplace_back(std::make_shared<classify::FeatureFile>(path));
  const classify::FeatureFile& first = *files_.front();
  if (&file == &first) {
    slice_model_ = file.slice_model();
    if (const std::int64_t count = slice_feature_count(slice_model_); count != file.width()) {
      throw InputError("{}: it holds {} features per view, but its slice model gives {}",
                       path.string(), file.width(), count);
    }
  } else if (file.views() != first.views() || file.width() != first.width() ||
             !same_slice_model(file.slice_model(), slice_model_)) {
    throw InputError("{}: its features come from another slice model, or other --views, than {}",
                     path.string(), first.path().string());
  }
  const std::string scope = fmt::format("{}:", files_.size());
  Cases slices;
  slices.reserve(file.slices().size());
  for (const classify::SliceInfo& slice : file.slices()) {
    slices.push_back(
        {.name = slice.image,
         .images = {{kMainImage, {.path = file.path(), .row = std::ssize(slices)}}},
         .subset = slice.subset,
         .whole = slice.series.empty() ? "" : scope + slice.patient + ":" + slice.series,
         .patient = slice.patient.empty() || !file.has_own_numbers() ? slice.patient
                                                                     : scope + slice.patient,
         .was_trained_on = slice.subset == Subset::train,
         .detail = unlabelled_record(),
         .content = slice.content});
  }
  join_held_out_patients(slices);
  return slices;
}

Listing SliceReader::list_slices(const Path& source) {
  if (sources_.needs_features || is_hdf5_file(source)) {
    return {.cases = stored_slices(source), .subsets_yield = true};
  }
  Listing images = SliceImageReader::list_inputs({source});
  for (Case& slice : images.cases) {
    slice.as<Record>().all_unknown = true;
  }
  return images;
}

/// A row that fits no slice becomes a faulty case, which goes before the slices of `--val`.
void SliceReader::pair_labels(Listing& slices, std::size_t count) {
  Listing table = list_labels(sources_.labels, false);
  std::vector<classify::SliceInfo> known(slices.cases.size());
  std::ranges::transform(slices.cases, known.begin(), [&](const Case& slice) {
    const ImageSource source = image_source(slice);
    return classify::SliceInfo{.image = slice.name,
                               .path = source.path.empty() ? ""
                                                           : absolute_path(source.path).string() +
                                                                 classify::frame_mark(source.row)};
  });
  const std::vector<std::string> names = names_of(table.cases);
  const auto found = classify::find_slices(known, names);

  Cases strays;
  for (std::size_t index = 0; index < names.size(); ++index) {
    Case& row = table.cases[index];
    if (const std::optional<std::size_t> slice = found[index]) {
      give_labels(slices.cases[*slice], row);
    } else {
      row.fault = row.fault.value_or(
          Finding{FindingKind::missing,
                  Severity::error,
                  fmt::format("{}: '{}' fits none of the slices, or several", row.origin, row.name),
                  {row.name}});
      strays.push_back(std::move(row));
    }
  }
  mark_context(slices.cases, scheme());
  validation_.assign(slices.cases.begin() + static_cast<std::ptrdiff_t>(count), slices.cases.end());
  slices.cases.resize(count);
  std::ranges::move(strays, std::back_inserter(slices.cases));
  append(slices.findings, table.findings);
  std::ranges::move(table.used_columns, std::back_inserter(slices.used_columns));
  slices.label_columns = std::move(table.label_columns);
}

Listing SliceReader::list(const Path& data, bool is_validation) {
  if (sources_.labels.empty()) {
    if (sources_.needs_features || std::filesystem::is_directory(data) || is_hdf5_file(data)) {
      throw InputError("--labels is missing: the table with the labels of the slices in {}",
                       data.string());
    }
    Listing listing = LabelledImageReader::list(data, is_validation);
    mark_context(listing.cases, scheme());
    return listing;
  }
  if (is_validation) {
    return {.cases = std::exchange(validation_, {}), .subsets_yield = true};
  }
  Listing slices = list_slices(data);
  const std::size_t count = slices.cases.size();
  if (!sources_.validation.empty()) {
    std::ranges::move(list_slices(sources_.validation).cases, std::back_inserter(slices.cases));
  }
  if (sources_.needs_features) {
    const classify::CatalogOptions columns =
        classify::to_model_spec(slice_model_.info, slice_model_.path).columns;
    remember({.image_column = columns.image_column,
              .label_columns = columns.label_columns,
              .separator = columns.separator});
  }
  pair_labels(slices, count);
  return slices;
}

Listing SliceReader::list_inputs(const std::vector<Path>& inputs) {
  if (std::ranges::none_of(inputs, is_hdf5_file)) {
    return SliceImageReader::list_inputs(inputs);
  }
  Listing listing;
  for (const Path& input : inputs) {
    std::ranges::move(stored_slices(input), std::back_inserter(listing.cases));
  }
  return listing;
}

ReaderTraits SliceReader::traits() const {
  return {.reads_tables = true,
          .has_near_duplicates = files_.empty(),
          .is_model_input = files_.empty(),
          .keeps_context = !sources_.labels.empty()};
}

Image SliceReader::decode(const Case& listed, const std::string& role,
                          const ImageReadOptions& options) const {
  const std::int64_t row = listed.images.at(role).row.value_or(0);
  Image image = stored(listed) != nullptr
                    ? Image{.pixels = files_[file_number(listed)]->features(row).unsqueeze(3)}
                    : SliceImageReader::decode(listed, role, options);
  if (image.dicom && image.dicom->frame_positions.size() > 1) {
    throw InputError(
        "{}: it holds {} slices, which each need labels; give its folder, and --labels with rows "
        "such as '{}'",
        listed.file(role).string(), image.frames(),
        listed.file(role).filename().string() + classify::frame_mark(0));
  }
  require_place(listed.name, place(listed, image.dicom));
  return image;
}

void SliceReader::read_labels(Study& study) {
  for (Case& slice : study.cases) {
    if (slice.use == CaseUse::context) {
      auto& record = slice.as<Record>();
      record = {.all_unknown = true, .series = record.series, .position = record.position};
    }
  }
  LabelledImageReader::read_labels(study);
  if (study.classes.empty()) {
    require_no_errors(study.findings);
    throw InputError("{}: it names no label", sources_.labels.string());
  }
  study.upstream = slice_model_.info.provenance;
  std::map<Path, std::uint64_t> whole_contents;
  for (Case& slice : study.cases) {
    if (stored(slice) == nullptr && image_source(slice).row) {
      const auto [entry, is_new] = whole_contents.try_emplace(slice.file());
      entry->second = is_new ? classify::whole_file_content(slice.file()) : entry->second;
      slice.whole_content = entry->second;
    }
    const classify::SlicePlace at = place(slice);
    slice.label_checksum =
        checksum(fmt::format("{} {}", at.series, at.position.value_or(0)), slice.label_checksum);
    const std::optional<DicomInfo>& header = slice.facts().dicom;
    if (!header || header->series.empty()) {
      continue;
    }
    slice.whole = header->series;
    if (!sources_.labels.empty() && header->position) {
      // The table of labels may list only some slices, and all must be placed by one measure.
      slice.as<Record>().series.clear();
      slice.as<Record>().position.reset();
    }
  }
}

std::size_t SliceReader::file_number(const Case& slice) const {
  return std::ranges::find(files_, slice.file(), &classify::FeatureFile::path) - files_.begin();
}

const classify::SliceInfo* SliceReader::stored(const Case& slice) const {
  const auto image = slice.images.find(kMainImage);
  const std::optional<std::int64_t> row =
      image == slice.images.end() ? std::nullopt : image->second.row;
  return row && file_number(slice) < files_.size() ? &files_[file_number(slice)]->slices()[*row]
                                                   : nullptr;
}

ImageSource SliceReader::image_source(const Case& slice) const {
  if (const classify::SliceInfo* info = stored(slice)) {
    return {.path = info->path, .row = info->frame};
  }
  const auto image = slice.images.find(kMainImage);
  return image == slice.images.end() ? ImageSource()
                                     : ImageSource{image->second.path, image->second.row};
}

classify::SlicePlace SliceReader::place(const Case& slice,
                                        const std::optional<DicomInfo>& header) const {
  classify::SlicePlace place = classify::place_of(slice, header);
  if (const classify::SliceInfo* info = stored(slice)) {
    place.series = slice.whole.empty() ? place.series : slice.whole;
    place.position = info->position ? info->position : place.position;
  }
  return place;
}

classify::SlicePlace SliceReader::place(const Case& slice) const {
  return place(slice, slice.facts().dicom);
}

}  // namespace fovea::series
