#include "fovea/workflow/predict/onnx_export.h"

#include <fmt/ranges.h>

#include "fovea/base/error.h"
#include "fovea/workflow/provenance.h"

namespace fovea {

void declare_options(OptionSet& options, OnnxOptions& chosen) {
  options.heading("ONNX");
  options.add("scale", chosen.scale, "Of a super-resolution model with several")
      .range(1, 64)
      .default_is("its first");
  options
      .add("range", chosen.range,
           "For classify and detect: the values of black and white in the files")
      .placeholder("[BLACK,]WHITE")
      .default_is("as in the files of training");
}

StoredValues OnnxRequest::trained_on() const {
  return stored_values(trained_inputs(job.models.front().info));
}

std::pair<onnx::Value, onnx::Value> OnnxRequest::range_input(std::vector<double> usual) const {
  usual = options.range.empty() ? usual : options.range;
  if (usual.size() == 1) {
    usual.insert(usual.begin(), 0);
  }
  if (!usual.empty() && (usual.size() > 2 || usual[0] == usual[1])) {
    throw InputError("--range is {}, expected WHITE or BLACK,WHITE", fmt::join(options.range, ","));
  }
  const onnx::Value range = usual.empty()
                                ? graph.input("range", at::kFloat, {2})
                                : graph.optional_input("range", at::tensor(usual, at::kFloat));
  if (usual.empty()) {
    graph.leave_to_caller(
        "give the input `range`: the values of black and white in the file, such as the ends of "
        "its DICOM window");
  } else {
    graph.metadata["range"] = usual;
    graph.leave_to_caller(
        "for a file whose black and white are not the metadata's `range`, give the input `range`");
  }
  return {take(range, 0, 0), take(range, 0, 1)};
}

std::pair<std::string, Json> onnx_file(TaskKind& kind, const Job& job, const OnnxOptions& options) {
  const ModelFile& first = job.models.front();
  onnx::Graph graph;
  graph.metadata = {{"task", first.info.task},
                    {"classes", first.info.classes},
                    {"left_to_caller", Json::array()}};
  try {
    kind.to_onnx({job, options, graph});
    if (options.scale && !graph.metadata.contains("scale")) {
      throw InputError("--scale does not apply to it");
    }
    if (!options.range.empty() && !graph.metadata.contains("range")) {
      throw InputError("--range does not apply to it");
    }
    return {graph.bytes(), graph.metadata};
  } catch (const InputError& cause) {
    throw InputError("{}: cannot be written as ONNX: {}", first.path.string(), cause.what());
  }
}

}  // namespace fovea
