#include <cstdint>

#include "fovea/base/error.h"
#include "fovea/cli/commands.h"
#include "fovea/train/optim/averaging.h"
#include "fovea/weights/model_file.h"
#include "fovea/workflow/provenance.h"

namespace fovea {
namespace {

void require_same_network(const ModelFile& first, const ModelFile& other) {
  const auto refuse = [&](const std::string& what) {
    throw InputError("{}: cannot be averaged with {}, as they differ in {}", other.path.string(),
                     first.path.string(), what);
  };
  if (first.info.task != other.info.task || first.info.architecture != other.info.architecture) {
    refuse("their task or architecture");
  }
  if (first.info.classes != other.info.classes) {
    refuse("their classes");
  }
  for (const auto& [name, tensor] : first.weights) {
    const auto found = other.weights.find(name);
    if (found == other.weights.end() || found->second.sizes() != tensor.sizes()) {
      refuse("the tensor " + name);
    }
  }
  if (first.weights.size() != other.weights.size()) {
    refuse("their number of tensors");
  }
  if (first.info.preprocessing != other.info.preprocessing) {
    throw InputError(
        "{}: cannot be averaged with {}, as they differ in their preprocessing; an ensemble "
        "(--with) keeps both",
        other.path.string(), first.path.string());
  }
}

}  // namespace

Json average_command(Invocation& call) {
  OptionSet options;
  Output output(options, "FILE", "The model file to write");
  call.details =
      "BatchNorm statistics are averaged too. Use it on epochs of one run; for separate runs, use "
      "--with.\n";
  const std::vector<std::string> paths = call.parse(options, 1, SIZE_MAX);
  output.require_new();
  const Path& out = output.path();

  std::vector<ModelFile> models;
  std::vector<StateDict> weights;
  for (const std::string& path : paths) {
    models.push_back(read_model(path));
    require_other_file(out, models.back().path);
    require_same_network(models.front(), models.back());
    weights.push_back(models.back().weights);
  }
  write_model(out, joint_info(models), mean_weights(weights));
  return {{"model", absolute_path(out).string()}, {"averaged", models.size()}};
}

}  // namespace fovea
