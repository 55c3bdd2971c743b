#include "fovea/train/cluster/children.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <vector>

#include "fovea/base/environment.h"
#include "fovea/base/error.h"
#include "fovea/base/files/files.h"
#include "fovea/base/text/text.h"
#include "fovea/base/timer.h"

namespace fovea::cluster {
namespace {

std::vector<std::string> child_environment(const Membership& parent, int rank) {
  std::map<std::string, std::string> variables;
  for (char** entry = ::environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  variables.erase("TORCHELASTIC_USE_AGENT_STORE");
  variables["RANK"] = variables["LOCAL_RANK"] = std::to_string(rank);
  variables["WORLD_SIZE"] = std::to_string(parent.size);
  variables["MASTER_ADDR"] = parent.host;
  variables["MASTER_PORT"] = std::to_string(parent.port);
  variables[kParentVariable] = std::to_string(::getpid());
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) {
    entries.push_back(name + '=' + value);
  }
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

void Children::start(const Membership& parent) {
  std::vector<std::string> arguments = split(read_file("/proc/self/cmdline"), '\0');
  arguments.pop_back();
  // By its own path, so that a list of processes shows the program's name.
  const Path program = std::filesystem::read_symlink("/proc/self/exe");
  const std::scoped_lock lock(mutex_);
  for (int rank = 1; rank < parent.size; ++rank) {
    std::vector<std::string> environment = child_environment(parent, rank);
    pid_t child = 0;
    const int failure =
        ::posix_spawn(&child, program.c_str(), nullptr, nullptr, null_terminated(arguments).data(),
                      null_terminated(environment).data());
    if (failure != 0) {
      throw Error("cannot start rank {}: {}", rank, std::generic_category().message(failure));
    }
    living_[rank] = child;
  }
}

std::optional<Children::Death> Children::find_death() {
  const std::scoped_lock lock(mutex_);
  for (auto child = living_.begin(); child != living_.end();) {
    int status = 0;
    if (::waitpid(child->second, &status, WNOHANG) == 0) {
      ++child;
      continue;
    }
    const int rank = child->first;
    child = living_.erase(child);
    if (status != 0) {
      return Death{rank, WIFSIGNALED(status)
                             ? fmt::format("was killed by signal {}", WTERMSIG(status))
                             : fmt::format("exited with status {}", WEXITSTATUS(status))};
    }
  }
  return std::nullopt;
}

void Children::end(double seconds) {
  const Timer timer;
  const std::scoped_lock lock(mutex_);
  for (const auto& [rank, child] : living_) {
    while (::waitpid(child, nullptr, WNOHANG) == 0) {
      if (timer.seconds() > seconds) {
        ::kill(child, SIGKILL);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  living_.clear();
}

void tie_to_parent(bool on) {
  ::prctl(PR_SET_PDEATHSIG, on ? SIGKILL : 0);
  if (on && environment_text(kParentVariable) != std::to_string(::getppid())) {
    throw Error("rank 0, which started this process, has died");
  }
}

}  // namespace fovea::cluster
