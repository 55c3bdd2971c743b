#include <algorithm>
#include <array>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/cli/commands.h"
#include "fovea/weights/model_file.h"
#include "fovea/weights/pytorch/pytorch_writer.h"

namespace fovea {
namespace {

// Another suffix would promise a format that the file does not have.
void require_pytorch_name(const Path& out) {
  const std::string name = lowercase(out.filename().string());
  const auto ends_name = [&](const char* suffix) { return name.ends_with(suffix); };
  constexpr std::array suffixes = {".pth", ".pt", ".bin", ".ckpt", ".pth.tar"};
  if (std::filesystem::is_directory(out) ||
      (out.has_extension() && std::ranges::none_of(suffixes, ends_name))) {
    throw InputError(
        "--out: found {}, but export writes only PyTorch's format; expected a name such as "
        "weights.pth{}",
        out.string(),
        ends_name(".safetensors") ? " (a model file is plain safetensors already)" : "");
  }
}

}  // namespace

Json export_command(Invocation& call) {
  OptionSet options;
  Output output(options, "X.pth", "The PyTorch file to write");
  call.details =
      "The file holds only tensors, so the classes, the preprocessing and any thresholds are "
      "printed.\n";
  const Path source = call.parse(options, 1, 1).front();
  const Path& out = output.path();
  require_pytorch_name(out);
  output.require_new();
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
