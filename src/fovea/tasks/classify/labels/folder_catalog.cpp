#include "fovea/base/error.h"
#include "fovea/data/study/reader.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"

namespace fovea::classify {
namespace {

Listing list_class_folders(const Path& folder) {
  Listing listing;
  for (const Path& class_folder : list_folders(folder)) {
    const std::string label = class_folder.filename().string();
    const std::vector<Path> files = list_images(class_folder);
    if (files.empty()) {
      listing.findings.push_back(
          {FindingKind::left_out,
           Severity::warning,
           fmt::format("{}: has no images, and is passed over", class_folder.string()),
           {}});
    }
    for (const Path& file : files) {
      listing.cases.push_back({.name = file.lexically_relative(folder).generic_string(),
                               .images = {{kMainImage, {.path = file}}},
                               .detail = Record{.labels = {label}},
                               .label = label});
    }
  }
  const std::vector<Path> loose = list_images(folder, Depth::direct);
  if (!loose.empty()) {
    listing.findings.push_back(
        {FindingKind::bad_label, Severity::warning,
         fmt::format("{}: {} images are in no class's folder, and are left out", folder.string(),
                     loose.size()),
         std::vector<std::string>(loose.begin(), loose.end())});
  }
  return listing;
}

}  // namespace

Catalog folder_catalog(const Path& folder, const CatalogOptions& options) {
  const bool needs_features = !options.feature_columns.empty() && !options.features_optional;
  if (needs_features || !options.weight_column.empty()) {
    throw InputError(
        "{}: is a folder, but --feature-column and --weight-column need a table as DATA",
        folder.string());
  }
  Catalog catalog{.listing = list_subsets(folder, list_class_folders),
                  .scheme = {.columns = options}};
  if (catalog.listing.cases.empty()) {
    throw InputError(
        "{}: found no subfolder with images; expected a folder per class. If a table has the "
        "labels, give the table in place of the folder",
        folder.string());
  }
  for (Case& listed : catalog.listing.cases) {
    listed.as<Record>().is_held_out = listed.is_held_out();
  }
  return catalog;
}

}  // namespace fovea::classify
