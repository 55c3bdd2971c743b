#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"
#include "fovea/tasks/classify/labels/exclusions.h"

namespace fovea::classify {
namespace {

void refuse_column_options(const Path& folder, const CatalogOptions& options) {
  const bool needs_features = !options.feature_columns.empty() && !options.features_optional;
  if (needs_features || !options.group_column.empty() || !options.weight_column.empty()) {
    throw InputError(
        "{}: is a folder, but --feature-column, --group-column and --weight-column need a table",
        folder.string());
  }
}

void add_class_folders(Catalog& catalog, const Path& top, const Path& folder,
                       std::optional<Subset> subset) {
  for (const Path& class_folder : list_folders(folder)) {
    const std::vector<Path> files = list_images(class_folder);
    if (files.empty()) {
      log_warning(fmt::format("{} has no images, and is passed over", class_folder.string()));
    }
    for (const Path& file : files) {
      catalog.records.push_back({.name = file.lexically_relative(top).generic_string(),
                                 .file = file,
                                 .origin = file.string(),
                                 .labels = {class_folder.filename().string()},
                                 .subset = subset});
    }
  }
  const std::vector<Path> loose = list_images(folder, Depth::direct);
  if (!loose.empty()) {
    catalog.findings.push_back(
        {FindingKind::bad_label, Severity::warning,
         fmt::format("{}: {} images are in no class's folder, and are left out", folder.string(),
                     loose.size()),
         std::vector<std::string>(loose.begin(), loose.end())});
  }
}

void exclude_from_folders(Catalog& catalog, const Path& folder, const CatalogOptions& options) {
  std::vector<Exclusion> exclusions = parse_exclusions(options.exclude);
  for (Exclusion& exclusion : exclusions) {
    const std::string column = lowercase(exclusion.column);
    if (column != "class" && column != "label" && column != "image") {
      throw InputError("--exclude: folders have the columns 'class' and 'image', not '{}'",
                       exclusion.column);
    }
    std::erase_if(catalog.records, [&](const Record& record) {
      return exclusion.takes(column == "image" ? record.name : record.labels.front());
    });
  }
  log_exclusions(exclusions, folder);
}

void warn_of_masks(const Catalog& catalog) {
  const auto masks = std::ranges::count_if(catalog.records, [](const Record& record) {
    return matches_pattern(lowercase(record.file.stem().string()), "*_mask*");
  });
  if (masks > 0) {
    log_warning(fmt::format(
        "{} images are named like masks; --exclude 'image=*_mask*' leaves them out", masks));
  }
}

}  // namespace

Catalog folder_catalog(const Path& folder, const CatalogOptions& options) {
  refuse_column_options(folder, options);
  Catalog catalog{.columns = options};
  if (const std::optional<SplitFolders> split = find_split_folders(folder)) {
    add_class_folders(catalog, folder, split->train, Subset::train);
    if (split->val) {
      add_class_folders(catalog, folder, *split->val, Subset::val);
    }
    if (split->test) {
      add_class_folders(catalog, folder, *split->test, Subset::test);
    }
  } else {
    add_class_folders(catalog, folder, folder, std::nullopt);
  }
  if (catalog.records.empty()) {
    throw InputError(
        "{}: found no subfolder with images; expected a folder per class. If a table has the "
        "labels, give the table in place of the folder",
        folder.string());
  }
  exclude_from_folders(catalog, folder, options);
  warn_of_masks(catalog);
  return catalog;
}

}  // namespace fovea::classify
