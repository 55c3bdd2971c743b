#include "fovea/tasks/series/scans.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "fovea/base/error.h"
#include "fovea/tasks/series/model.h"

namespace fovea::series {
namespace {

void order_by_position(Scans& scans, Series& members) {
  const auto& slices = scans.slices;
  std::ranges::stable_sort(members, {}, [&](std::int64_t slice) {
    return std::tie(slices[slice].position, slices[slice].image);
  });
  const auto tied = std::ranges::adjacent_find(
      members, {}, [&](std::int64_t slice) { return slices[slice].position; });
  if (tied != members.end()) {
    const std::string& one = slices[tied[0]].image;
    const std::string& other = slices[tied[1]].image;
    scans.findings.push_back(
        {FindingKind::duplicate,
         Severity::warning,
         fmt::format("{} and {} have one position in one series, so their names order them", one,
                     other),
         {one, other}});
  }
}

}  // namespace

std::size_t Scans::file_of(std::int64_t slice) const {
  std::size_t file = 0;
  while (file + 1 < files.size() && slice >= std::ssize(files[file]->slices())) {
    slice -= std::ssize(files[file++]->slices());
  }
  return file;
}

at::Tensor Scans::stored_features(const Series& members) const {
  const std::size_t file = file_of(members.front());
  Series rows = members;
  for (std::size_t earlier = 0; earlier < file; ++earlier) {
    for (std::int64_t& row : rows) {
      row -= std::ssize(files[earlier]->slices());
    }
  }
  return files[file]->features(rows);
}

Scans read_feature_files(const std::vector<Path>& paths) {
  Scans scans;
  for (const Path& path : paths) {
    const auto& file = *scans.files.emplace_back(std::make_shared<classify::FeatureFile>(path));
    const auto& first = *scans.files.front();
    if (&file != &first && (file.views() != first.views() || file.width() != first.width() ||
                            !same_slice_model(file.slice_model(), first.slice_model()))) {
      throw InputError("{}: its features come from another slice model, or other --views, than {}",
                       path.string(), first.path().string());
    }
    scans.slices.insert(scans.slices.end(), file.slices().begin(), file.slices().end());
  }
  return scans;
}

Scans read_scans(const PredictRequest& request, const classify::CatalogOptions& columns) {
  if (std::ranges::any_of(request.inputs, is_hdf5_file)) {
    return read_feature_files(request.inputs);
  }
  const classify::CatalogOptions where{.image_column = columns.image_column, .root = columns.root};
  return {.slices = classify::describe_slices(classify::find_inputs(request, where))};
}

void group_series(Scans& scans, bool skip_unusable) {
  // With the patient, as a table may number each patient's series from 1.
  std::map<std::tuple<std::size_t, std::string, std::string>, std::size_t> numbers;
  for (std::int64_t index = 0; index < std::ssize(scans.slices); ++index) {
    const classify::SliceInfo& slice = scans.slices[index];
    if (slice.series.empty() || !slice.position) {
      scans.findings.push_back(
          {FindingKind::unreadable,
           skip_unusable ? Severity::warning : Severity::error,
           fmt::format("{}: it has no {}; expected a DICOM file with one, or a table with the "
                       "columns series and position",
                       slice.image, slice.series.empty() ? "series" : "position"),
           {slice.image}});
      continue;
    }
    const auto entry =
        numbers.try_emplace({scans.file_of(index), slice.patient, slice.series}, numbers.size());
    scans.series.resize(numbers.size());
    scans.series[entry.first->second].push_back(index);
  }
  for (Series& members : scans.series) {
    order_by_position(scans, members);
  }
}

}  // namespace fovea::series
