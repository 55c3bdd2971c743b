#include "fovea/base/process_group.h"

#include <atomic>
#include <utility>

namespace fovea {
namespace {

std::atomic<ProcessGroup*> joined_group = nullptr;

}  // namespace

ProcessGroup* process_group() { return joined_group; }
void set_process_group(ProcessGroup* group) { joined_group = group; }

int process_rank() { return process_group() != nullptr ? process_group()->rank() : 0; }
int process_count() { return process_group() != nullptr ? process_group()->size() : 1; }
bool is_first_process() { return process_rank() == 0; }

std::string from_first_process(std::string own) {
  return process_group() != nullptr ? process_group()->broadcast(own) : std::move(own);
}

bool holds_at_first_process(bool own) { return !from_first_process(own ? "1" : "").empty(); }

std::vector<std::string> from_each_process(const std::string& own) {
  return process_group() != nullptr ? process_group()->gather(own, Audience::all)
                                    : std::vector{own};
}

void wait_for_all_processes() { from_each_process(""); }

}  // namespace fovea
