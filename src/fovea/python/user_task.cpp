#include "fovea/python/user_task.h"

#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/python/questions.h"

namespace fovea::python {
namespace {

/// Python knows how the tensors are nested, and here they are only numbered.
Fields numbered_fields(const std::vector<at::Tensor>& tensors) {
  Fields fields;
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    fields.set(std::to_string(index), tensors[index]);
  }
  return fields;
}

std::vector<at::Tensor> numbered_tensors(const Fields& fields) {
  std::vector<at::Tensor> tensors;
  while (fields.has(std::to_string(tensors.size()))) {
    tensors.push_back(fields[std::to_string(tensors.size())]);
  }
  return tensors;
}

/// Python's batches end with the samples' weights.
Fields batch_fields(std::vector<at::Tensor> tensors) {
  const at::Tensor weights = tensors.back();
  tensors.pop_back();
  Fields fields = numbered_fields(tensors);
  fields.set(kWeightField, weights);
  return fields;
}

std::vector<at::Tensor> batch_tensors(const Batch& batch) {
  std::vector<at::Tensor> tensors = numbered_tensors(batch.fields);
  tensors.push_back(batch.weights());
  return tensors;
}

/// The trainer has just seeded PyTorch's generator for the step, and each hook gets a seed from
/// that.
Json at_position(Position position) {
  const auto seed =
      at::randint(std::numeric_limits<std::int64_t>::max(), {}, at::kLong).item<std::int64_t>();
  return {{"epoch", position.epoch}, {"step", position.step}, {"seed", seed}};
}

}  // namespace

Fields UserDataset::get(const Draw& draw) const {
  return {{"draw", at::tensor({draw.index, static_cast<std::int64_t>(draw.key.bits() >> 1U)})}};
}

Fields UserDataset::collate(const std::vector<Fields>& samples) const {
  return batch_fields(ask("read", {{"name", name_}}, stack_fields(samples)["draw"]).tensors);
}

UserTask::UserTask(Json description, at::TensorList tensors)
    : description_(std::move(description)),
      network_(std::make_shared<MirroredNetwork>(description_, tensors)),
      training_("data", description_.at("data")),
      validation_("val", description_.at("val")) {}

Fields UserTask::forward(const Batch& batch) {
  const Json keywords = {{"modes", network_->modes()},
                         {"seed", batch.draws.front().key.bits()},
                         {"fast", nn::fast_kernels()},
                         {"mixed", nn::current_arithmetic() == kernels::Arithmetic::int16}};
  // Python keeps the outputs, which may be anything, for the loss and the metrics.
  ask("forward", keywords, batch_tensors(batch));
  return {};
}

std::vector<LossTerm> UserTask::loss(const Fields& /*outputs*/, const Batch& /*batch*/) {
  const Answer sums = ask("loss");
  std::vector<LossTerm> terms;
  for (const at::Tensor& sum : sums.tensors) {
    terms.push_back({sums.notes.at(terms.size()), sum});
  }
  return terms;
}

Fields UserTask::score_rows(const Fields& /*outputs*/, const Batch& /*batch*/) {
  return numbered_fields(ask("score_rows").tensors);
}

Metrics UserTask::score(const Fields& rows) const {
  return rows.empty()
             ? Metrics()
             : metrics_from_json(ask("score", Json::object(), numbered_tensors(rows)).notes);
}

Hooks UserTask::hooks() const {
  const auto given = description_.at("hooks").get<std::set<std::string>>();
  Hooks hooks;
  if (given.contains("choose_indices")) {
    hooks.choose_indices = [](std::int64_t epoch, Key key) {
      return ask("choose_indices", {{"epoch", epoch}, {"seed", key.bits()}})
          .notes.get<std::vector<std::int64_t>>();
    };
  }
  if (given.contains("set_up_epoch")) {
    hooks.set_up_epoch = [](std::int64_t epoch) {
      const Json notes = ask("set_up_epoch", {{"epoch", epoch}}).notes;
      EpochSetup setup{.frozen = notes.at("frozen")};
      for (const auto& item : notes.at("rate_factors").items()) {
        setup.rate_factors.push_back({item.key(), item.value()});
      }
      return setup;
    };
  }
  if (given.contains("change_batch")) {
    hooks.change_batch = [](Batch& batch, Position position) {
      batch.fields =
          batch_fields(ask("change_batch", at_position(position), batch_tensors(batch)).tensors);
    };
  }
  if (given.contains("change_sample_weights")) {
    hooks.change_sample_weights = [](const at::Tensor& weights, Position position) {
      return ask("change_sample_weights", at_position(position), weights).tensors.front();
    };
  }
  if (given.contains("change_parameters")) {
    hooks.change_parameters = [](torch::nn::Module&, Position position) {
      ask("change_parameters", at_position(position));
    };
  }
  if (given.contains("on_step")) {
    hooks.on_step = [](const StepEvent& event) {
      ask("on_step", {{"epoch", event.epoch},
                      {"step", event.step},
                      {"total_steps", event.total_steps},
                      {"lr", event.lr},
                      {"loss", to_json(event.loss)},
                      {"skipped", event.skipped != SkipCause::none},
                      {"seconds", event.seconds}});
    };
  }
  if (given.contains("on_epoch")) {
    hooks.on_epoch = [](const EpochRecord& record) { ask("on_epoch", to_json(record)); };
  }
  return hooks;
}

Json to_json(const EpochRecord& record) {
  return {{"epoch", record.epoch},
          {"step", record.step},
          {"lr", record.lr},
          {"train", to_json(record.train)},
          {"val", to_json(record.validation)},
          {"val_ema", to_json(record.ema_validation)}};
}

}  // namespace fovea::python
