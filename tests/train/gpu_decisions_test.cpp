// What is decided for GPUs, with stand-ins for them.
#include <c10/util/ScopeExit.h>
#include <gtest/gtest.h>

#include "fovea/train/cluster/backend_choice.h"
#include "fovea/train/parallel/gradient_reducer.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/step/stepper.h"
#include "support/helpers.h"
#include "support/toy_task.h"

namespace fovea {
namespace {

struct PretendedDevice {
  /// Beside a graph, which takes 1000.
  std::size_t free_bytes = 1000;
  bool fits_a_graph = true;
  bool fits_a_pass = true;
  bool fits_a_pass_beside_a_graph = true;

  /// "w" for each warm-up, "c" for a capture and "r" for a replay.
  std::string calls;
  bool holds_a_graph = false;
  bool is_full = false;
};

/// Runs out of memory in its second micro-batch, when buffers and gradients have changed.
class CrampedTask : public ToyTask {
 public:
  explicit CrampedTask(const PretendedDevice& device) : device_(device) {}

  Fields forward(const Batch& batch) override {
    const at::Tensor hidden = net->norm->forward(net->body->forward(batch["x"]));
    const bool is_second = ++micro_batches_ % 2 == 0;
    TORCH_CHECK_WITH(OutOfMemoryError, !(is_second && device_.is_full), "pretended");
    return {{"y", net->head->forward(hidden.tanh()).squeeze(1)}};
  }
  bool repeats_its_operations() const override { return true; }

 private:
  const PretendedDevice& device_;
  int micro_batches_ = 0;
};

/// Replays by running the work again, which it can only within the step of the capture.
class PretendedGraphs : public CudaGraphs {
 public:
  PretendedGraphs(PretendedDevice& device, torch::nn::Module& network)
      : device_(device), network_(network) {}
  PretendedGraphs(const PretendedGraphs&) = delete;
  PretendedGraphs& operator=(const PretendedGraphs&) = delete;
  ~PretendedGraphs() override { device_.holds_a_graph = device_.is_full = false; }

  void warm_up(const std::function<void()>& work) override {
    device_.calls += "w";
    device_.is_full =
        !(device_.holds_a_graph ? device_.fits_a_pass_beside_a_graph : device_.fits_a_pass);
    work();
  }

  Capture capture(const std::function<void()>& work) override {
    device_.calls += "c";
    device_.is_full = !device_.fits_a_graph;
    // A capture leaves gradients that hold nothing yet, and changes no buffer.
    const StateDict before = copy_to_cpu(state_of(network_));
    const auto undo = c10::make_scope_exit([&] { load_strict(network_, before, "before"); });
    work();
    work_ = work;
    device_.holds_a_graph = true;
    return {.taken_bytes = 1000, .free_bytes = device_.free_bytes};
  }

  void replay(std::size_t /*graph*/) override {
    device_.calls += "r";
    std::vector<at::Tensor> places;
    for (const at::Tensor& parameter : network_.parameters()) {
      places.push_back(std::move(parameter.mutable_grad()));
    }
    work_();
    for (std::size_t index = 0; index < places.size(); ++index) {
      places[index].copy_(network_.parameters()[index].grad());
    }
  }

 private:
  PretendedDevice& device_;
  torch::nn::Module& network_;
  std::function<void()> work_;
};

StateDict state_on_pretended(PretendedDevice& device, bool replays) {
  CrampedTask task(device);
  const TrainSettings settings{.accumulate = 2};
  Stepper stepper(task, settings, {.runs_ahead = true, .replays_steps = replays},
                  [&] { return std::make_unique<PretendedGraphs>(device, task.network()); });
  const Batch all{.fields = ToyTask::rows(40), .draws = std::vector<Draw>(40)};
  std::int64_t first = 0;
  for (const std::int64_t rows : {8, 8, 8, 6, 6}) {
    stepper.step(all.slice(first, first + rows), 1);
    first += rows;
  }
  EXPECT_EQ(stepper.cuda_graphs(), device.holds_a_graph ? 1 : 0);
  return copy_to_cpu(state_of(task.network()));
}

/// Notes the order of its sums, in place of a second rank.
class NotingGroup : public ProcessGroup {
 public:
  int rank() const override { return 0; }
  int size() const override { return 2; }
  std::string name_of(int /*rank*/) const override { return ""; }
  void sum(const at::Tensor& /*values*/) override { order += "norm "; }
  std::function<void()> start_sum(const at::Tensor& /*values*/) override {
    order += "bucket ";
    return [] {};
  }
  std::vector<std::string> gather(std::string_view /*own*/, Audience /*audience*/) override {
    return {};
  }
  std::string broadcast(std::string_view /*own*/) override { return ""; }

  std::string order;
};

/// The sums of each of two ranks, whose backward pass has a norm's between two buckets. Only a rank
/// that `uses_extra` has a gradient, after that norm, for one more parameter of the first bucket.
std::vector<std::string> orders_of_sums(const std::vector<bool>& uses_extra) {
  struct Rank {
    NotingGroup group;
    std::unique_ptr<GradientReducer> reducer;
    at::Tensor loss;
  };
  std::vector<Rank> ranks(2);
  std::vector<double> uses(3);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    Rank& rank = ranks[index];
    const auto parameter = [](std::int64_t size) { return at::ones({size}).requires_grad_(); };
    const std::vector<at::Tensor> weights = {parameter(1), parameter(1 << 18), parameter(1)};
    rank.reducer = std::make_unique<GradientReducer>(weights, rank.group);
    const at::Tensor hidden = weights[0] * (uses_extra[index] ? weights[2] : at::ones({1}));
    hidden.register_hook([&rank](const at::Tensor& gradient) { rank.group.sum(gradient); });
    rank.loss = (hidden * weights[1]).sum();
    std::ranges::transform(uses, rank.reducer->find_uses({{"loss", rank.loss}}), uses.begin(),
                           std::plus());
  }
  for (Rank& rank : ranks) {
    rank.reducer->backward(rank.loss, uses);
  }
  return {ranks[0].group.order, ranks[1].group.order};
}

}  // namespace

TEST(StepGraphs, ShortOfMemoryTheyGiveWayAndChangeNoWeight) {
  PretendedDevice plain;
  const StateDict expected = state_on_pretended(plain, false);
  std::vector<std::pair<PretendedDevice, std::string>> cases = {
      {{}, "wwcrww"},
      {{.fits_a_graph = false}, "wwc"},
      {{.free_bytes = 400}, "wwc"},
      {{.fits_a_pass_beside_a_graph = false}, "wwcrw"}};
  for (auto& [device, calls] : cases) {
    const StateDict found = state_on_pretended(device, true);
    EXPECT_EQ(device.calls, calls);
    for (const auto& [name, tensor] : expected) {
      EXPECT_TRUE(found.at(name).equal(tensor)) << calls << " " << name;
    }
  }
}

TEST(StepGraphs, APassThatDoesNotFitWithoutThemFails) {
  PretendedDevice device{.fits_a_pass = false};
  EXPECT_THROW(state_on_pretended(device, true), c10::OutOfMemoryError);
}

TEST(Nccl, IsTakenOnlyWhereEachRankHasItsOwnGpuAndCanUseIt) {
  std::vector<cluster::RankGpu> ranks = {{"rank 0", "a"}, {"rank 1", "b"}, {"rank 2", "c"}};
  EXPECT_TRUE(cluster::chooses_nccl("auto", ranks));
  EXPECT_TRUE(cluster::chooses_nccl("nccl", ranks));
  const auto demand = [&] { cluster::chooses_nccl("nccl", ranks); };

  ranks[2].identity = "a";
  EXPECT_FALSE(cluster::chooses_nccl("auto", ranks));
  EXPECT_TRUE(refuses(demand, "rank 0 and rank 2 share a GPU"));

  ranks.pop_back();
  ranks[1].obstacle = cluster::nccl_obstacle(std::nullopt);
  EXPECT_FALSE(cluster::chooses_nccl("auto", ranks));
  EXPECT_TRUE(refuses(demand, "on rank 1, Fovea was built without NCCL"));

  ranks[1].obstacle = cluster::nccl_obstacle(cluster::NcclHeaders{{2, 28, 9}, {2, 29, 7}});
  EXPECT_TRUE(refuses(demand, "the nccl.h of 2.28.9, and LibTorch with that of 2.29.7"));
  ranks[1].obstacle = cluster::nccl_obstacle(cluster::NcclHeaders{{2, 28, 9}, {2, 28, 9}});
  EXPECT_TRUE(cluster::chooses_nccl("auto", ranks));
}

TEST(Nccl, HasOneCommunicatorForAllSumsOnAGpu) {
  using cluster::Channel;
  for (const Channel wanted : {Channel::foreground, Channel::background}) {
    EXPECT_EQ(cluster::channel_for(wanted, true, true), Channel::nccl);
    EXPECT_EQ(cluster::channel_for(wanted, false, true), wanted);
    EXPECT_EQ(cluster::channel_for(wanted, true, false), wanted);
  }
}

TEST(GradientReducer, RanksSendBucketsAtTheSamePlaceAmongOtherSums) {
  using Orders = std::vector<std::string>;
  EXPECT_EQ(orders_of_sums({false, false}), Orders(2, "bucket norm bucket "));
  EXPECT_EQ(orders_of_sums({true, false}), Orders(2, "norm bucket bucket "));
}

}  // namespace fovea
