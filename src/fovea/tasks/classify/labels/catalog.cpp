#include "fovea/tasks/classify/labels/catalog.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/io/file_resolver.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"

namespace fovea::classify {

void declare_label_options(OptionSet& options, CatalogOptions& catalog) {
  options.heading("Labels");
  options.add("image-column", catalog.image_column, "The table's column of image files")
      .placeholder("COLUMN")
      .default_is("found by its header");
  options
      .add("label-column", catalog.label_columns,
           "The column of classes; repeat it for 0/1 columns of several labels")
      .placeholder("COLUMN")
      .default_is("found by its header")
      .common();
  options.add("separator", catalog.separator, "What divides several labels in one cell");
  options.add("classes", catalog.classes, "The class names in their order, with commas between")
      .comma_separated()
      .default_is("the sorted names in the training data");
}

void declare_class_map_option(OptionSet& options, CatalogOptions& catalog) {
  options
      .add("class-map", catalog.class_map,
           "Read one label as another, as in B=benign; repeat for more")
      .placeholder("FROM=TO");
}

void declare_label_kind_option(OptionSet& options, CatalogOptions& catalog) {
  catalog.label_kind = "auto";
  options
      .add("label-kind", catalog.label_kind,
           "Whether the label is a class, or a number such as an age that is to be estimated")
      .choices({"auto", "class", "number"});
}

void declare_root_option(OptionSet& options, CatalogOptions& catalog) {
  options.add("root", catalog.root, "Where a table's image paths start")
      .default_is("the table's folder");
}

void declare_weight_option(OptionSet& options, CatalogOptions& catalog) {
  options.add("weight-column", catalog.weight_column, "The column of each sample's loss weight")
      .placeholder("COLUMN");
}

void declare_options(OptionSet& options, CatalogOptions& catalog) {
  declare_label_options(options, catalog);
  declare_class_map_option(options, catalog);
  declare_root_option(options, catalog);
  options
      .add("feature-column", catalog.feature_columns,
           "A column of numbers or text that the model reads beside the image; repeat for more")
      .placeholder("COLUMN");
  declare_weight_option(options, catalog);
}

const std::vector<std::string>& head_ct_labels() {
  static const std::vector<std::string> labels = {
      "epidural", "intraparenchymal", "intraventricular", "subarachnoid", "subdural", "any"};
  return labels;
}

Catalog read_catalog(const Path& data, const CatalogOptions& options,
                     const CatalogOptions& remembered) {
  if (std::filesystem::is_directory(data)) {
    return folder_catalog(data, options);
  }
  const auto table = std::make_shared<const Table>(read_label_table(
      data,
      options.image_column.empty() && !remembered.image_column.empty() ? remembered : options));
  const CatalogOptions chosen = with_remembered(*table, options, remembered);
  return table_catalog(table, find_layout(*table, chosen), chosen);
}

Catalog read_unlabelled_table(const Path& table, const CatalogOptions& options,
                              const CatalogOptions& remembered) {
  const auto content = std::make_shared<const Table>(read_label_table(table, remembered));
  const CatalogOptions chosen = with_remembered(
      *content, options,
      {.image_column = remembered.image_column, .feature_columns = remembered.feature_columns});
  LabelLayout layout = find_layout(*content, chosen, false);
  // A sample submission lists its images in long rows, with a made-up probability.
  layout.labels.clear();
  return table_catalog(content, layout, chosen);
}

void hold_out(Catalog& validation, const LabelScheme& scheme, const Path& source) {
  if (validation.scheme.multi_label != scheme.multi_label) {
    throw InputError("{}: has {} per image, unlike the training data", source.string(),
                     scheme.multi_label ? "one label" : "several labels");
  }
  const std::vector<std::string>& own = validation.scheme.declared_labels;
  for (Case& listed : validation.listing.cases) {
    auto& record = listed.as<Record>();
    record.is_held_out = true;
    std::ranges::copy_if(scheme.declared_labels, std::back_inserter(record.unknown_labels),
                         [&](const std::string& label) {
                           return !own.empty() && std::ranges::count(own, label) == 0;
                         });
  }
}

void locate_images(Cases& cases, const Path& table, const Path& root) {
  if (!root.empty() && !std::filesystem::is_directory(root)) {
    throw InputError("--root: {} is not a folder", root.string());
  }
  FileResolver files(!root.empty() ? root : table.has_parent_path() ? table.parent_path() : ".");
  std::vector<Finding*> missing;
  bool found_any = false;
  for (Case& listed : cases) {
    if (listed.fault || !listed.images.empty()) {
      continue;
    }
    const ResolvedFile found = files.resolve(listed.name);
    if (!found.path.empty()) {
      listed.images[kMainImage].path = found.path;
      found_any = true;
    } else {
      listed.fault = Finding{FindingKind::missing,
                             Severity::error,
                             fmt::format("{}: {}", listed.origin, found.problem),
                             {listed.name},
                             "the paths start at another folder, which --root names"};
      missing.push_back(&*listed.fault);
    }
  }
  if (!found_any) {
    for (Finding* fault : missing) {
      fault->message += "; no row's file is found, so check --root";
    }
  }
}

}  // namespace fovea::classify
