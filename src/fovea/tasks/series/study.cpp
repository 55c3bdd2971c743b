#include "fovea/tasks/series/study.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/progress.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::series {
namespace {

classify::Catalog read_slice_labels(const LabelOptions& labels,
                                    const classify::CatalogOptions& remembered) {
  if (labels.table.empty()) {
    throw InputError("--labels is missing: the table with each slice's labels");
  }
  classify::Catalog catalog = classify::read_catalog(labels.table, labels.columns, remembered);
  if (!catalog.multi_label) {
    throw InputError(
        "{}: it has one class per image; a series needs labels: the long layout, a 0/1 column for "
        "each (repeat --label-column), or --separator",
        labels.table.string());
  }
  return catalog;
}

// The table fills in what an image's header lacks. Its patients replace the header's on request.
void complete_slice(classify::SliceInfo& slice, const classify::Record& record, bool regroup) {
  slice.series = slice.series.empty() ? record.series : slice.series;
  slice.position = slice.position ? slice.position : record.position;
  if (!record.group.empty() && (regroup || slice.patient.empty())) {
    slice.patient = checksum_text(checksum(record.group));
  }
}

void pair_labels(Study& study, const classify::Catalog& catalog, bool regroup, Severity missing) {
  std::vector<std::string> names(catalog.records.size());
  std::ranges::transform(catalog.records, names.begin(), &classify::Record::name);
  const auto found = classify::find_slices(study.scans.slices, names);
  const at::Tensor rows = classify::encode_labels(catalog, study.classes);
  // A last row of -1 stands for slices that the table does not list.
  const std::int64_t unlisted = rows.size(0);
  std::vector<std::int64_t> row_of(study.scans.slices.size(), unlisted);
  for (std::int64_t row = 0; row < unlisted; ++row) {
    const classify::Record& record = catalog.records[row];
    const auto report = [&](FindingKind kind, Severity severity, const std::string& cause) {
      study.scans.findings.push_back({kind,
                                      severity,
                                      fmt::format("{}: '{}' {}", record.origin, record.name, cause),
                                      {record.name}});
    };
    const std::optional<std::size_t> slice = found[row];
    if (!slice) {
      report(FindingKind::missing, missing, "fits none of the slices, or several");
    } else if (const std::int64_t earlier = row_of[*slice];
               earlier != unlisted && !rows[earlier].equal(rows[row])) {
      report(FindingKind::bad_label, Severity::error,
             "has other labels at " + catalog.records[earlier].origin);
    } else {
      row_of[*slice] = row;
      complete_slice(study.scans.slices[*slice], record, regroup);
    }
  }
  study.targets =
      at::constant_pad_nd(rows, {0, 0, 0, 1}, -1).index_select(0, at::tensor(row_of, at::kLong));
}

std::uint64_t series_checksum(const at::Tensor& values, std::uint64_t seed) {
  const at::Tensor dense = values.contiguous();
  return checksum(tensor_bytes(dense), seed);
}

}  // namespace

void declare_options(OptionSet& options, LabelOptions& labels) {
  options.heading("Labels");
  options.add("labels", labels.table, "The table of each slice's labels, long or wide")
      .placeholder("TABLE");
  classify::declare_label_options(options, labels.columns);
}

std::string Study::owner(const Series& members) const {
  const classify::SliceInfo& slice = scans.slices[members.front()];
  return slice.patient.empty() ? "series " + slice.series : slice.patient;
}

std::vector<std::int64_t> Study::labelled_slices(const std::vector<Series>& chosen) const {
  const auto target = targets.accessor<float, 2>();
  std::vector<std::int64_t> labelled;
  for (const Series& members : chosen) {
    std::ranges::copy_if(members, std::back_inserter(labelled), [&](std::int64_t slice) {
      const std::span row(target[slice].data(), classes.size());
      return std::ranges::max(row) >= 0;
    });
  }
  return labelled;
}

classify::Grouping Study::grouping(const std::vector<std::int64_t>& slices) const {
  classify::Grouping result;
  std::map<std::string, std::int64_t> numbers;
  for (const std::int64_t slice : slices) {
    result.patients.push_back(owner({slice}));
    result.groups.push_back(numbers.emplace(result.patients.back(), numbers.size()).first->second);
  }
  return result;
}

Study label_scans(Scans scans, const LabelOptions& labels,
                  const classify::CatalogOptions& remembered, bool skip_unusable) {
  classify::Catalog catalog = read_slice_labels(labels, remembered);
  Study study{.scans = std::move(scans),
              .classes = classify::class_list(catalog, labels.columns.classes),
              .columns = catalog.columns};
  if (study.classes.empty()) {
    require_no_errors(catalog.findings);
    throw InputError("{}: it names no label", labels.table.string());
  }
  classify::match_labels(catalog, study.classes);
  std::ranges::copy(catalog.findings, std::back_inserter(study.scans.findings));
  pair_labels(study, catalog, !labels.columns.group_column.empty(),
              skip_unusable ? Severity::warning : Severity::error);
  group_series(study.scans, skip_unusable);
  std::erase_if(study.scans.series,
                [&](const Series& members) { return study.labelled_slices({members}).empty(); });
  return study;
}

std::map<std::string, std::uint64_t> audit_features(Study& study) {
  std::map<std::string, std::uint64_t> checksums;
  Progress progress("reading features", std::ssize(study.scans.series));
  for (const Series& members : study.scans.series) {
    const at::Tensor features = study.scans.stored_features(members);
    const std::string& first = study.scans.slices[members.front()].image;
    if (!features.isfinite().all().item<bool>()) {
      study.scans.findings.push_back(
          {FindingKind::unreadable,
           Severity::error,
           fmt::format(
               "{}: the features of its series are not finite; the slice model has diverged",
               first),
           {first}});
    }
    const at::Tensor targets = study.targets.index_select(0, at::tensor(members));
    checksums["the series of " + first] = series_checksum(features, series_checksum(targets, 0));
    progress.advance();
  }
  return checksums;
}

}  // namespace fovea::series
