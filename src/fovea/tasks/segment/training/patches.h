#pragma once

#include <memory>

#include "fovea/data/dataset.h"
#include "fovea/tasks/segment/training/prepared_cases.h"

namespace fovea::segment {

/// A sample is a patch of a case: "image" [channels, sides...], "classes" [sides...], for objects
/// "flows" [axes, sides...], and the study's index of the "case". In validation it is always
/// the same patch.
class PatchDataset : public Dataset {
 public:
  PatchDataset(std::shared_ptr<const PreparedCases> cases, Indices indices, bool augments)
      : cases_(std::move(cases)), indices_(std::move(indices)), augments_(augments) {}

  std::int64_t size() const override { return std::ssize(indices_); }
  Fields get(const Draw& draw) const override;
  void prepare() const { cases_->prepare(indices_); }

 private:
  std::shared_ptr<const PreparedCases> cases_;
  Indices indices_;
  bool augments_;
};

}  // namespace fovea::segment
