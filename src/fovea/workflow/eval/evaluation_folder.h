#pragma once

#include <memory>

#include "fovea/base/files/output_folder.h"
#include "fovea/workflow/commands.h"

namespace fovea {

/// The folder of `eval --out`: predictions, result.json and a report, which appear together.
class EvaluationFolder {
 public:
  /// Throws InputError if it cannot be written.
  EvaluationFolder(EvaluationFiles files, const Job& job, const Study& study);

  Destination predictions() const;
  /// Adds `out` and `report` to the result.
  void commit(TaskKind& kind, const Illustration& scored, Json& result);

 private:
  EvaluationFiles files_;
  const Job& job_;
  std::unique_ptr<OutputFolder> folder_;
};

}  // namespace fovea
