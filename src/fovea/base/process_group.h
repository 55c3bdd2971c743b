#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace at {
class Tensor;
}

namespace fovea {

enum class Audience : std::uint8_t { all, first };

/// The processes that do one job together. Every rank must make the same calls in the same order.
/// A call throws if a rank has failed or is lost.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// "rank 2 (node07)".
  virtual std::string name_of(int rank) const = 0;

  /// Replaces a contiguous tensor by its sum over the ranks. On a GPU this is only queued.
  virtual void sum(const at::Tensor& values) = 0;
  /// The same beside other work: `values` is ready once the result has been called. These have an
  /// order of their own, apart from the other calls.
  virtual std::function<void()> start_sum(const at::Tensor& values) = 0;
  /// Each rank's bytes; empty for a rank that is not of the audience.
  virtual std::vector<std::string> gather(std::string_view own, Audience audience) = 0;
  /// Rank 0's bytes.
  virtual std::string broadcast(std::string_view own) = 0;
};

/// Null for a process that works alone. The functions below serve that case too.
ProcessGroup* process_group();
void set_process_group(ProcessGroup* group);

int process_rank();
int process_count();
/// Rank 0, which alone prints and writes.
bool is_first_process();
std::string from_first_process(std::string own);
bool holds_at_first_process(bool own);
std::vector<std::string> from_each_process(const std::string& own);
void wait_for_all_processes();

/// While one lives, this process is in no group: for work that only some ranks do.
class WorkingAlone {
 public:
  WorkingAlone() : group_(process_group()) { set_process_group(nullptr); }
  WorkingAlone(const WorkingAlone&) = delete;
  WorkingAlone& operator=(const WorkingAlone&) = delete;
  ~WorkingAlone() { set_process_group(group_); }

 private:
  ProcessGroup* group_;
};

}  // namespace fovea
