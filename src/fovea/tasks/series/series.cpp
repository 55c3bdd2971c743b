#include "fovea/tasks/series/series.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <unordered_map>

#include "fovea/base/error.h"
#include "fovea/tasks/series/reader.h"

namespace fovea::series {

void require_place(const std::string& name, const classify::SlicePlace& place) {
  if (place.series.empty() || !place.position) {
    throw InputError(
        "{}: it has no {}; expected a DICOM file with one, or a table with the columns "
        "series and position",
        name, place.series.empty() ? "series" : "position");
  }
}

std::vector<Series> series_of(const Study& study, const Indices& slices) {
  const auto& reader = study.reader<SliceReader>();
  std::vector<bool> chosen(study.cases.size());
  for (const std::int64_t slice : slices) {
    chosen[slice] = true;
  }
  std::vector<Series> series;
  std::vector<double> positions(study.cases.size());
  std::unordered_map<std::string, std::size_t> numbers;
  for (std::int64_t slice = 0; slice < study.size(); ++slice) {
    if (chosen[slice] || study[slice].use == CaseUse::context) {
      const classify::SlicePlace place = reader.place(study[slice]);
      require_place(study[slice].name, place);
      positions[slice] = place.position.value_or(0);
      const auto [entry, is_new] = numbers.try_emplace(place.series, series.size());
      (is_new ? series.emplace_back() : series[entry->second]).push_back(slice);
    }
  }
  std::erase_if(series, [&](const Series& members) {
    return std::ranges::none_of(members, [&](std::int64_t slice) -> bool { return chosen[slice]; });
  });
  for (Series& members : series) {
    std::ranges::stable_sort(members, {}, [&](std::int64_t slice) {
      return std::tie(positions[slice], study[slice].name);
    });
  }
  return series;
}

Findings tied_positions(const Study& study, const std::vector<Series>& series) {
  const auto& reader = study.reader<SliceReader>();
  Findings findings;
  for (const Series& members : series) {
    const auto tied = std::ranges::adjacent_find(
        members, {}, [&](std::int64_t slice) { return reader.place(study[slice]).position; });
    if (tied != members.end()) {
      const std::string& one = study[tied[0]].name;
      const std::string& other = study[tied[1]].name;
      findings.push_back(
          {FindingKind::duplicate,
           Severity::warning,
           fmt::format("{} and {} have one position in one series, so their names order them", one,
                       other),
           {one, other}});
    }
  }
  return findings;
}

at::Tensor stored_features(const Study& study, const Series& members) {
  std::vector<at::Tensor> rows(members.size());
  std::ranges::transform(members, rows.begin(),
                         [&](std::int64_t slice) { return study.image(slice).pixels; });
  return at::cat(rows).squeeze(3);
}

}  // namespace fovea::series
