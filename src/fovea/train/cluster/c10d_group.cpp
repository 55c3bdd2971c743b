#include "fovea/train/cluster/c10d_group.h"

#include <ATen/ATen.h>

#include <cstdlib>
#include <span>

#include "fovea/base/environment.h"
#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/train/cluster/backends.h"

namespace fovea::cluster {
namespace {

constexpr std::chrono::milliseconds kBetweenFaultChecks(250);
// The backends give up this much later than we do, so that the message is ours.
constexpr std::chrono::seconds kBackendLead(60);

at::Tensor padded_bytes(std::string_view bytes, std::int64_t size) {
  at::Tensor tensor = at::zeros({size}, at::kByte);
  std::ranges::copy(bytes.substr(0, size), static_cast<char*>(tensor.data_ptr()));
  return tensor;
}

std::string leading_bytes(const at::Tensor& tensor, std::int64_t size) {
  return {static_cast<const char*>(tensor.const_data_ptr()), static_cast<std::size_t>(size)};
}

class C10dGroup : public C10dProcessGroup {
 public:
  explicit C10dGroup(Meeting& meeting)
      : meeting_(meeting),
        host_(make_gloo_backend(setup_for("host"))),
        background_(make_gloo_backend(setup_for("background"))) {}
  C10dGroup(const C10dGroup&) = delete;
  C10dGroup& operator=(const C10dGroup&) = delete;
  ~C10dGroup() override {
    if (nccl_) {
      nccl_->shutdown();
    }
  }

  void open_nccl() override {
    if (meeting_.member().launch != Launch::external) {
      ::setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    }
    nccl_ = make_nccl_backend(setup_for("device"));
  }

  int rank() const override { return meeting_.member().rank; }
  int size() const override { return meeting_.member().size; }
  std::string name_of(int rank) const override { return meeting_.name_of(rank); }

  void sum(const at::Tensor& values) override { start_sum_on(Channel::foreground, values)(); }

  std::function<void()> start_sum(const at::Tensor& values) override {
    return start_sum_on(Channel::background, values);
  }

  std::vector<std::string> gather(std::string_view own, Audience audience) override {
    const std::vector<std::int64_t> sizes = sizes_of_each(own);
    const std::int64_t longest = std::ranges::max(sizes);
    const bool receives = audience == Audience::all || rank() == 0;
    std::vector<std::string> each(receives ? size() : 0);
    if (longest == 0) {
      return each;
    }
    std::vector<at::Tensor> input = {padded_bytes(own, longest)};
    std::vector<std::vector<at::Tensor>> output;
    if (receives) {
      output.push_back(at::empty({size(), longest}, at::kByte).unbind());
    }
    meeting_.watchdog().count_collective();
    await(audience == Audience::all ? host_->allgather(output, input)
                                    : host_->gather(output, input));
    for (std::size_t rank = 0; rank < each.size(); ++rank) {
      each[rank] = leading_bytes(output[0][rank], sizes[rank]);
    }
    return each;
  }

  std::string broadcast(std::string_view own) override {
    const std::int64_t length = sizes_of_each(own).front();
    if (length == 0) {
      return "";
    }
    std::vector<at::Tensor> bytes = {padded_bytes(own, length)};
    meeting_.watchdog().count_collective();
    await(host_->broadcast(bytes));
    return leading_bytes(bytes[0], length);
  }

 private:
  BackendSetup setup_for(const std::string& name) const {
    const bool is_external = meeting_.member().launch == Launch::external;
    const std::string named =
        is_external ? environment_text("GLOO_SOCKET_IFNAME").value_or("") : "";
    return {.store = meeting_.store_for(name),
            .name = name,
            .rank = rank(),
            .size = size(),
            .timeout =
                std::chrono::seconds(std::lround(meeting_.patience().wait_seconds)) + kBackendLead,
            .address = meeting_.own_address(),
            .interface = named.substr(0, named.find(','))};
  }

  std::function<void()> start_sum_on(Channel wanted, const at::Tensor& values) {
    const Channel channel = channel_for(wanted, values.is_cuda(), nccl_.defined());
    c10d::Backend& backend = channel == Channel::nccl         ? *nccl_
                             : channel == Channel::background ? *background_
                                                              : *host_;
    meeting_.watchdog().throw_if_faulty();
    meeting_.watchdog().count_collective();
    std::vector<at::Tensor> tensors = {values};
    const c10::intrusive_ptr<c10d::Work> work = backend.allreduce(tensors);
    if (channel == Channel::nccl) {
      // Without a time limit, this makes the current stream wait and not the host.
      return [work] { work->wait(); };
    }
    return [this, work] { await(work); };
  }

  std::vector<std::int64_t> sizes_of_each(std::string_view own) {
    const at::Tensor sizes = at::zeros({size()}, at::kLong);
    const std::span values(sizes.data_ptr<std::int64_t>(), size());
    values[rank()] = std::ssize(own);
    sum(sizes);
    return {values.begin(), values.end()};
  }

  void await(const c10::intrusive_ptr<c10d::Work>& work) {
    Watchdog& watchdog = meeting_.watchdog();
    const double limit = meeting_.patience().wait_seconds;
    for (auto waited = kBetweenFaultChecks;; waited += kBetweenFaultChecks) {
      // wait() throws for a failure and for its time limit alike.
      const bool was_completed = work->isCompleted();
      try {
        work->wait(kBetweenFaultChecks);
        return;
      } catch (const std::exception& failure) {
        if (was_completed) {
          watchdog.blame("has lost a connection: " + split(failure.what(), '\n').front());
        }
      }
      watchdog.throw_if_faulty();
      if (std::chrono::duration<double>(waited).count() > limit) {
        watchdog.blame(fmt::format("has waited for {:g} s (--wait-timeout)", limit));
      }
    }
  }

  Meeting& meeting_;
  c10::intrusive_ptr<c10d::Backend> host_;
  c10::intrusive_ptr<c10d::Backend> background_;
  c10::intrusive_ptr<c10d::Backend> nccl_;
};

}  // namespace

std::unique_ptr<C10dProcessGroup> make_c10d_group(Meeting& meeting) {
  return std::make_unique<C10dGroup>(meeting);
}

}  // namespace fovea::cluster
