#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/data/study/findings.h"
#include "fovea/data/study/split/split.h"

namespace fovea::classify {

/// How to read a table of labels. Each field is explained by its option's help.
struct CatalogOptions {
  std::string image_column;
  std::vector<std::string> label_columns;
  std::string separator;
  std::vector<std::string> feature_columns;
  std::string group_column;
  std::string weight_column;
  Path root;
  std::vector<std::string> classes;
  std::vector<std::string> exclude;
  /// No option: lets data have none of the feature columns, and so count as images alone.
  bool features_optional = false;
};

/// `--image-column`, `--label-column`, `--separator`, `--group-column`, `--classes`, `--exclude`.
void declare_label_options(OptionSet& options, CatalogOptions& catalog);
/// Those, then `--root`, `--feature-column` and `--weight-column`.
void declare_options(OptionSet& options, CatalogOptions& catalog);

/// One image, and what the user's folders or table say about it.
struct Record {
  /// The table's cell, or the path below the data folder.
  std::string name;
  /// Empty until locate_images().
  Path file;
  /// "train.csv:41", or the file's path: the start of a message.
  std::string origin;
  /// The names of the classes that apply: exactly one, unless the catalog is multi-label.
  std::vector<std::string> labels;
  /// Multi-label: those for which the table gives no value.
  std::vector<std::string> unknown_labels;
  bool all_unknown = false;
  /// The patient or other group; empty when not known.
  std::string group;
  /// From a wide CT table that has those columns.
  std::string series;
  std::optional<double> position;
  float weight = 1;
  /// The feature columns' cells: numbers with a decimal point, and empty where missing.
  /// There are none where the data lack those columns.
  std::vector<std::string> features;
  /// Set where train/, val/ and test/ folders or `--val` decide it.
  std::optional<Subset> subset;
};

struct Catalog {
  std::vector<Record> records;
  bool multi_label = false;
  /// The labels of a long or wide multi-label table, in output order. Otherwise empty.
  std::vector<std::string> declared_labels;
  /// The options with the columns that were found, so that a model can read such a table again.
  CatalogOptions columns;
  /// Rows that could not be used.
  std::vector<Finding> findings;
};

/// The labels of head CT in their output order.
const std::vector<std::string>& head_ct_labels();

/// Reads a folder per class or a table in any layout, and opens no image. A fault of the whole
/// file is an InputError; a fault of one row is a finding, and the row is left out.
/// `remembered` are the columns that a model was trained from: each stands in for an option that
/// is not set, if the data have it.
Catalog read_catalog(const Path& data, const CatalogOptions& options,
                     const CatalogOptions& remembered = {});

/// The images and features of a table that need not have labels.
Catalog read_unlabelled_table(const Path& table, const CatalogOptions& options,
                              const CatalogOptions& remembered = {});

/// Finds the file of each record of `table`, below `--root` or else the table's folder.
/// A record without one is left out, with a `missing` finding of the given severity.
void locate_images(Catalog& catalog, const Path& table, Severity missing);

/// What pairs an image's names across files: no folder, no image suffix, lower case, and a whole
/// number without its leading zeros. "scans\ID_1f.dcm" gives "id_1f".
std::string image_key(const std::string& name);

}  // namespace fovea::classify
