#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/escapes.h"
#include "fovea/data/study/reader.h"
#include "fovea/io/folder.h"
#include "fovea/io/passed_over.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

bool is_reported_folder(const Path& folder) {
  const PassedOver* passed = PassedOver::current();
  return passed != nullptr &&
         (passed->repeats.contains(folder) || passed->unreadable.contains(folder));
}

Listing list_class_folders(const Path& folder) {
  Listing listing;
  std::set<Path> filled;
  std::vector<Path> loose;
  // All classes in one listing, so that a link from one to another brings no image into both.
  for (const Path& file : list_images(folder)) {
    const Path below = file.lexically_relative(folder);
    if (!below.has_parent_path()) {
      loose.push_back(file);
      continue;
    }
    filled.insert(*below.begin());
    // A model file holds only UTF-8.
    const std::string label = escaped_utf8(below.begin()->native());
    listing.cases.push_back({.name = below.generic_string(),
                             .images = {{kMainImage, {.path = file}}},
                             .detail = Record{.labels = {label}},
                             .label = label});
  }
  for (const Path& class_folder : list_folders(folder)) {
    if (!filled.contains(class_folder.filename()) && !is_reported_folder(class_folder)) {
      listing.findings.push_back(
          {FindingKind::left_out,
           Severity::warning,
           fmt::format("{}: has no images, and is passed over", class_folder.string()),
           {}});
    }
  }
  if (!loose.empty()) {
    listing.findings.push_back(
        {FindingKind::bad_label, Severity::warning,
         fmt::format("{}: {} images are in no class's folder, and are left out", folder.string(),
                     loose.size()),
         std::vector<std::string>(loose.begin(), loose.end())});
  }
  return listing;
}

/// A warning for each name that looks like a slip.
Findings odd_folder_names(const Path& folder, const std::set<std::string>& names) {
  Findings findings;
  std::map<std::string, std::string> firsts;
  for (const std::string& name : names) {
    const auto [first, is_new] = firsts.try_emplace(folded_text(name), name);
    if (!is_new && spelling_of(name) != spelling_of(first->second)) {
      findings.push_back(
          {FindingKind::bad_label,
           Severity::warning,
           fmt::format("{}: the folders '{}' and '{}' are two classes; if they are meant as one, "
                       "join them",
                       folder.string(), first->second, name),
           {}});
    }
  }
  return findings;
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
  std::set<std::string> names;
  for (Case& listed : catalog.listing.cases) {
    listed.as<Record>().is_held_out = listed.is_held_out();
    if (!listed.is_held_out() && !options.reads_as_format_1) {
      names.insert(listed.label);
    }
  }
  catalog.scheme.class_folders.assign(names.begin(), names.end());
  if (options.classes.empty()) {
    append(catalog.listing.findings, odd_folder_names(folder, names));
  }
  return catalog;
}

}  // namespace fovea::classify
