#pragma once

#include "fovea/python/mirrored_network.h"
#include "fovea/train/hooks.h"
#include "fovea/train/task.h"

namespace fovea::python {

/// Python reads a whole batch at a time, so a sample here is only its draw.
class UserDataset : public Dataset {
 public:
  /// `name` is the keyword: "data" or "val".
  UserDataset(std::string name, std::int64_t size) : name_(std::move(name)), size_(size) {}

  std::int64_t size() const override { return size_; }
  Fields get(const Draw& draw) const override;
  Fields collate(const std::vector<Fields>& samples) const override;

 private:
  std::string name_;
  std::int64_t size_;
};

/// The module, data, loss and metrics of fovea.fit(). python/fovea/_user_task.py is its other half.
class UserTask : public Task {
 public:
  /// `description` and `tensors` are that half's.
  UserTask(Json description, at::TensorList tensors);

  torch::nn::Module& network() override { return *network_; }
  const Dataset& training_data() const override { return training_; }
  const Dataset* validation_data() const override {
    return validation_.size() > 0 ? &validation_ : nullptr;
  }
  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  Metrics score(const Fields& rows) const override;
  Goal goal() const override {
    return {description_.at("goal"), description_.at("higher_is_better")};
  }
  std::map<std::string, std::uint64_t> fingerprint() const override {
    return description_.at("fingerprint");
  }

  /// Those that the user gave.
  Hooks hooks() const;

 private:
  Json description_;
  std::shared_ptr<MirroredNetwork> network_;
  UserDataset training_;
  UserDataset validation_;
};

Json to_json(const EpochRecord& record);

}  // namespace fovea::python
