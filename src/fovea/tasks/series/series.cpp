#include "fovea/tasks/series/series.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/tasks/series/reader.h"

namespace fovea::series {
namespace {

classify::StackedSlices stacks_with_context(const Study& study, const Indices& slices) {
  const auto& reader = study.reader<SliceReader>();
  std::vector<bool> chosen(study.cases.size());
  for (const std::int64_t slice : slices) {
    chosen[slice] = true;
  }
  Indices read;
  for (std::int64_t slice = 0; slice < study.size(); ++slice) {
    if (chosen[slice] || study[slice].use == CaseUse::context) {
      read.push_back(slice);
    }
  }
  classify::StackedSlices stacked = classify::stack_slices(study, read, [&](const Case& slice) {
    classify::SlicePlace place = reader.place(slice);
    require_place(slice.name, place);
    return place;
  });
  std::erase_if(stacked.stacks, [&](const Series& members) {
    return std::ranges::none_of(members, [&](std::int64_t slice) -> bool { return chosen[slice]; });
  });
  return stacked;
}

}  // namespace

void require_place(const std::string& name, const classify::SlicePlace& place) {
  if (place.series.empty() || !place.position) {
    throw InputError(
        "{}: it has no {}; expected a DICOM file with one, or a table with the columns "
        "series and position",
        name, place.series.empty() ? "series" : "position");
  }
}

std::vector<Series> series_of(const Study& study, const Indices& slices) {
  return stacks_with_context(study, slices).stacks;
}

Findings order_findings(const Study& study, const Indices& slices) {
  const auto& reader = study.reader<SliceReader>();
  const classify::StackedSlices stacked = stacks_with_context(study, slices);
  Findings findings = stacked.findings;
  for (const Series& members : stacked.stacks) {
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

Indices joined_series(const std::vector<Series>& series) {
  Indices slices;
  for (const Series& members : series) {
    slices.insert(slices.end(), members.begin(), members.end());
  }
  return slices;
}

}  // namespace fovea::series
