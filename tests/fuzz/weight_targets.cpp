#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/train/run/run_state.h"
#include "fovea/weights/model_file.h"
#include "fovea/weights/pytorch/pytorch_writer.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/weights/safetensors.h"
#include "fovea/weights/tensor_bytes.h"
#include "fuzz/target.h"
#include "fuzz/wrapping.h"

namespace fovea {
namespace {

using namespace std::string_literals;

StateDict seed_weights() {
  return {{"module.w", at::ones({2, 3})},
          {"count", at::scalar_tensor(7, at::kLong)},
          {"mask", at::ones({2}, at::kBool)},
          {"wide", at::ones({2}, at::kUInt16)},
          {"empty", at::zeros({0, 2}, at::kHalf)}};
}

// Copies each tensor, so that ASan sees one that reaches past its storage.
void touch_tensors(const StateDict& tensors) {
  for (const auto& [name, tensor] : tensors) {
    const at::Tensor plain = tensor.contiguous();
    const std::string copy(tensor_bytes(plain));
    require_promise(
        plain.scalar_type() != at::kBool || copy.find_first_not_of("\0\1"s) == std::string::npos,
        "a bool is 0 or 1");
  }
}

std::string seed_word(std::string_view text) {
  return "\x8C" + little_endian(text.size(), 1) + std::string(text);
}

// A 2 x 2 tensor in storage "0". `more` are the arguments after its strides.
std::string seed_tensor(const std::string& storage, const std::string& view,
                        const std::string& more) {
  return "ctorch._utils\n_rebuild_tensor_v2\n((" + seed_word("storage") + "ctorch\n" + storage +
         "\n" + seed_word("0") + seed_word("cpu") + "K\4" + view +
         "tQK\0K\2K\2\x86K\1K\2\x86\x89}"s + more + "tR";
}

// What our writer never writes: a training script's checkpoint, in the format before 1.6.
std::string legacy_seed() {
  const std::string tensor = seed_tensor("FloatStorage", seed_word("0") + "K\0K\4\x87"s, "");
  const std::string content =
      "\x80\4\x95" + little_endian(0, 8) + "}\x94(" + seed_word("model") +
      "ccollections\nOrderedDict\n]" + seed_word("w") + "ctorch._utils\n_rebuild_parameter\n" +
      tensor + "q\1\x88\x86R\x86" + "a\x85R" + seed_word("optimizer") + "](h\1J\xFF\xFF\xFF\xFF" +
      "M\1\1\x88NG\x3F\xF0\0\0\0\0\0\0C\1x\x8F(K\1\x90"s + seed_word("note") + "eK\7" +
      seed_word("torch._tensor") + seed_word("_rebuild_from_type_v2") + "\x93(" +
      "ctorch._utils\n_rebuild_parameter\nNh\1\x85tRu.";
  return "\x80\2\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19.\x80\2M\xE9\3.\x80\2}." + content +
         "\x80\2]" + seed_word("0") + "a." + little_endian(4, 8) + std::string(16, '\1');
}

std::string conjugate_seed() {
  const std::string flags = "}(" + seed_word("conj") + "\x88" + seed_word("neg") + "\x88u";
  return plain_zip_entry("data.pkl",
                         "\x80\2" + seed_tensor("ComplexFloatStorage", "", flags) + ".") +
         plain_zip_entry("data/0", std::string(32, '\1'));
}

std::vector<std::string> pickle_seeds(const Path& folder) {
  write_pytorch_weights(folder / "input", seed_weights());
  return {read_file(folder / "input"), unwrap_zip(folder / "input"), legacy_seed(),
          conjugate_seed()};
}

void fuzz_pickle(std::string_view input, const Path& folder) {
  const WeightFile file = read_weights(place_input(folder / "input", wrap_zip(input)));
  touch_tensors(file.weights);
  touch_tensors(file.other_tensors);
  json_text(file.values);
}

std::vector<std::string> safetensors_seeds(const Path& folder) {
  write_safetensors(folder / "input", {.tensors = seed_weights()});
  const std::string weights = read_file(folder / "input");
  write_model(folder / "input",
              {.task = "classify",
               .architecture = {{"name", "resnet18"}},
               .classes = {"cat", "é"},
               .preprocessing = {{"mean", {0.5, 2}}}},
              {{"w", at::ones({2})}});
  return {weights, unwrap_safetensors(weights), unwrap_safetensors(read_file(folder / "input"))};
}

void fuzz_safetensors(std::string_view input, const Path& folder) {
  const Path path = place_input(folder / "input", wrap_safetensors(input));
  if (is_model_file(path)) {
    const ModelFile model = read_model(path);
    touch_tensors(model.weights);
    json_text(model.info.architecture);
  } else {
    touch_tensors(read_safetensors(path).tensors);
  }
}

constexpr const char* kSeedCheckpoint = "step-0000000001.ckpt";

std::vector<std::string> checkpoint_seeds(const Path& folder) {
  const Metrics metrics = {{"loss", 0.5}, {"auc", kUndefined}};
  RunState state{.epoch_sums = metrics,
                 .history = {{.epoch = 1, .train = metrics}},
                 .best = {{.epoch = 1, .metrics = metrics, .weights = {{"w", at::ones({2})}}}}};
  state.epoch_loss.add({.name = "box", .sum = 1, .denominator = 2});
  Checkpoint checkpoint{.tensors = {{"network/w", at::ones({2, 3, 2}).permute({1, 2, 0})}}};
  store_run_state(state, checkpoint);
  write_checkpoint(folder, 1, checkpoint);
  const std::string bytes = read_file(folder / kSeedCheckpoint);
  return {bytes, unwrap_checkpoint(bytes)};
}

void fuzz_checkpoint(std::string_view input, const Path& folder) {
  place_input(folder / kSeedCheckpoint, wrap_checkpoint(input));
  const std::optional<Checkpoint> checkpoint = read_checkpoint(search_checkpoints(folder));
  if (!checkpoint) {
    throw InputError("{}: the checkpoint was passed over", folder.string());
  }
  touch_tensors(checkpoint->tensors);
  load_run_state(*checkpoint);
}

}  // namespace

const FuzzTarget kPickleTarget{"pickle", pickle_seeds, fuzz_pickle};
const FuzzTarget kSafetensorsTarget{"safetensors", safetensors_seeds, fuzz_safetensors};
const FuzzTarget kCheckpointTarget{"checkpoint", checkpoint_seeds, fuzz_checkpoint};

}  // namespace fovea
