#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/cli/commands.h"
#include "fovea/weights/model_file.h"
#include "fovea/weights/pytorch/pytorch_writer.h"

namespace fovea {

Json export_command(Invocation& call) {
  OptionSet options;
  Output output(options, "X.pth", "The PyTorch file to write");
  call.details =
      "The file holds only tensors, so the classes and the preprocessing are printed instead.\n";
  const Path source = call.parse(options, 1, 1).front();
  output.require_new();
  const Path& out = output.path();
  if (std::filesystem::is_directory(out) || lowercase(out.extension().string()) == ".safetensors") {
    throw InputError(
        "--out: found {}; expected a name such as weights.pth (a model file is plain "
        "safetensors already)",
        out.string());
  }
  const ModelFile model = read_model(source);
  require_other_file(out, model.path);
  write_pytorch_weights(out, model.weights);
  return {{"out", absolute_path(out).string()},
          {"tensors", model.weights.size()},
          {"task", model.info.task},
          {"architecture", model.info.architecture},
          {"classes", model.info.classes},
          {"preprocessing", model.info.preprocessing}};
}

}  // namespace fovea
