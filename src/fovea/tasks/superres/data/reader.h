#pragma once

#include <vector>

#include "fovea/data/study/reader.h"
#include "fovea/tasks/superres/data/layout.h"
#include "fovea/tasks/superres/options.h"
#include "fovea/workflow/job.h"

namespace fovea::superres {

/// A case is an HR file, with all its pages, and its LR files.
class PairReader : public Reader {
 public:
  /// Where `options.scales` is empty, the first listing fills it.
  PairReader(Options& options, const Job& job);

  Listing list(const Path& data, bool is_validation) override;
  Listing list_inputs(const std::vector<Path>& inputs) override;
  ReaderTraits traits() const override { return {.size_matters = false}; }
  void read_labels(Study& study) override;

  /// `--psnr`, or what suits the scored set.
  Convention convention() const;
  /// Every pair that was listed, also those that take no part.
  const Cases& listed() const { return listed_; }

 private:
  void pick_by_numbers(Listing& listing, const Path& data) const;

  Options& options_;
  DataOptions data_;
  Command command_;
  /// Whether the data are divided as for training.
  bool divides_;
  bool has_own_fraction_;
  bool is_benchmark_ = false;
  Cases listed_;
};

bool has_measured_pairs(const Study& study, const Indices& indices);

}  // namespace fovea::superres
