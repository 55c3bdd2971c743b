// `fovea export` to ONNX: what a task is asked, and what all tasks' graphs have in common.
#pragma once

#include "fovea/data/study/audit/input_profile.h"
#include "fovea/onnx/images.h"
#include "fovea/onnx/recording.h"
#include "fovea/workflow/task_kind.h"

namespace fovea {

/// Each field is explained by its option's help.
struct OnnxOptions {
  std::optional<int> scale;
  std::vector<double> range;
};

void declare_options(OptionSet& options, OnnxOptions& chosen);

struct OnnxRequest {
  /// Its `models` are on the CPU.
  const Job& job;
  const OnnxOptions& options;
  onnx::Graph& graph;

  /// How the files of training stored their values. A model that does not say is taken for one of
  /// 8-bit files.
  StoredValues trained_on() const;

  /// Black and white, from the input `range`. Without `--range` or a `usual` one, the caller must
  /// give it.
  std::pair<onnx::Value, onnx::Value> range_input(std::vector<double> usual) const;
};

/// The file for `job.models` as an ensemble, and its metadata. Throws InputError if there is none.
std::pair<std::string, Json> onnx_file(TaskKind& kind, const Job& job, const OnnxOptions& options);

}  // namespace fovea
