#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/reader.h"
#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

struct ReaderSettings {
  CatalogOptions columns;
  /// As for read_catalog(). Its classes give their order to a list of the same names.
  CatalogOptions remembered;
  /// For `score`: validation and test data name classes too.
  bool holds_nothing_out = false;
  /// Where a model or the task has decided that already.
  std::optional<bool> multi_label;
  /// In training, the side of the network's input, or 0 while that is open.
  std::optional<std::int64_t> input_side;
};

/// Images in a folder per class, or listed in a table. Each case's detail is a Record.
class LabelledImageReader : public Reader {
 public:
  explicit LabelledImageReader(ReaderSettings settings = {}) : settings_(std::move(settings)) {}

  Listing list(const Path& data, bool is_validation) override;
  /// Images, folders of them, and tables that list them.
  Listing list_inputs(const std::vector<Path>& inputs) override;
  ReaderTraits traits() const override;
  void read_labels(Study& study) override;

  /// Of DATA, once it has been listed.
  const LabelScheme& scheme() const { return scheme_; }

 protected:
  void remember(CatalogOptions columns) { settings_.remembered = std::move(columns); }
  /// The cases of a folder or table of labels, whose images are yet to be found.
  Listing list_labels(const Path& source, bool is_validation);

 private:
  ReaderSettings settings_;
  LabelScheme scheme_;
};

/// Of a study that a LabelledImageReader has read.
const LabelScheme& scheme_of(const Study& study);

}  // namespace fovea::classify
