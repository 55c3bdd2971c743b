#include <algorithm>
#include <array>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/commands.h"
#include "fovea/tasks/model_names.h"
#include "fovea/weights/model_file.h"
#include "fovea/weights/pytorch/pytorch_writer.h"
#include "fovea/workflow/predict/onnx_export.h"

namespace fovea {
namespace {

bool names_onnx_file(const Path& out) {
  const std::string name = lowercase(out.filename().string());
  const auto ends_name = [&](const char* suffix) { return name.ends_with(suffix); };
  constexpr std::array suffixes = {".onnx", ".pth", ".pt", ".bin", ".ckpt", ".pth.tar"};
  // Another suffix would promise a format that the file does not have.
  if (std::filesystem::is_directory(out) ||
      (out.has_extension() && std::ranges::none_of(suffixes, ends_name))) {
    throw InputError(
        "--out: found {}, but export writes only ONNX and PyTorch's format; expected a name such "
        "as model.onnx or weights.pth{}",
        out.string(),
        ends_name(".safetensors") ? " (a model file is plain safetensors already)" : "");
  }
  return ends_name(".onnx");
}

Json export_onnx(const std::string& name, const Path& out, const OnnxOptions& options) {
  const TaskEntry& task = task_of_model(name);
  const Job job{.command = Command::predict, .models = read_models(name, {}, task)};
  for (const ModelFile& model : job.models) {
    require_other_file(out, model.path);
  }
  auto [bytes, result] = onnx_file(*task.make_kind(), job, options);
  write_file(out, bytes);
  result["out"] = absolute_path(out).string();
  return result;
}

}  // namespace

Json export_command(Invocation& call) {
  OptionSet options;
  Output output(options, "FILE", "X.onnx, or X.pth for PyTorch");
  OnnxOptions onnx;
  declare_options(options, onnx);
  call.details =
      "An ONNX file takes a file's own pixels. A PyTorch file holds only tensors, so the classes, "
      "the\npreprocessing and any thresholds are printed.\n";
  const Path source = call.parse(options, 1, 1).front();
  const Path& out = output.path();
  const bool is_onnx = names_onnx_file(out);
  output.require_new();
  if (is_onnx) {
    return export_onnx(source.string(), out, onnx);
  }
  if (onnx.scale || !onnx.range.empty()) {
    call.refuse("--scale and --range are for ONNX");
  }
  const ModelFile model = read_model(source);
  require_other_file(out, model.path);
  write_pytorch_weights(out, model.weights);
  return {{"out", absolute_path(out).string()},
          {"tensors", model.weights.size()},
          {"task", model.info.task},
          {"architecture", model.info.architecture},
          {"classes", model.info.classes},
          {"preprocessing", model.info.preprocessing},
          {"operating_point", model.info.operating_point}};
}

}  // namespace fovea
