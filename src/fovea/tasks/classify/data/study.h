#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/classify/data/image_store.h"
#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/scores/score_report.h"
#include "fovea/workflow/requests.h"

namespace fovea::classify {

struct StudyRequest {
  DataOptions data;
  CatalogOptions columns;
  /// As for read_catalog(). Its classes give their order to a list of the same names.
  CatalogOptions remembered;
  /// The value of `--twins`.
  std::string twins = "auto";
  /// Reads just this subset of `data.split`.
  std::optional<Subset> only;
  std::int64_t cache_mb = 0;
  /// The side of the network's input, where that is already known.
  std::int64_t input_side = 0;
};

/// Labelled images that have all been looked at. Its lists run over `catalog.records`, which
/// holds only the usable ones; `catalog.findings` tells of the rest.
struct Study {
  Catalog catalog;
  std::vector<std::string> classes;
  /// As encode_labels() gives them.
  at::Tensor targets;
  /// Images of one patient, and twins, share a number.
  std::vector<std::int64_t> groups;
  std::shared_ptr<ImageStore> images;

  std::int64_t size() const { return std::ssize(catalog.records); }
  const Record& record(std::int64_t index) const { return catalog.records[index]; }
  Grouping grouping(const std::vector<std::int64_t>& indices) const;
  std::vector<std::int64_t> all() const;
};

/// Reads the labels, decodes every image once, and finds what `check` reports of them and of the
/// user's own split. It throws only where nothing can be read.
Study read_study(const StudyRequest& request);

void declare_twin_option(OptionSet& options, std::string& twins);

}  // namespace fovea::classify
