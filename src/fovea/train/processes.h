#pragma once

#include <map>
#include <optional>
#include <string>

#include "fovea/train/settings.h"

namespace fovea {

/// Says that join_processes() is to come. The copies that it starts are silent from here on,
/// and a failure on the way is passed on to the ranks that wait for this one.
void expect_processes();

/// Joins the group that a launcher's variables or `settings` describe. Without one, it starts
/// `settings.processes - 1` more copies of this program, with the same arguments. A single process
/// stays in no group. `job` names the work, which must be the same for all.
void join_processes(const ProcessSettings& settings, const MachineSettings& machine,
                    const std::string& job = "");

/// Waits until every rank is done, and ends the group. A process that exits without this counts as
/// lost, and takes the others with it.
void leave_processes();

/// `machine` with this rank's GPU, and its share of the cores and memory where those are not set.
MachineSettings own_share(MachineSettings machine);

/// Throws InputError on a rank where a value differs from rank 0's. `what` is, say, "settings".
void require_same_everywhere(const std::string& what,
                             const std::map<std::string, std::string>& values);

struct Failure {
  int status = 1;
  std::string message;
  /// False where rank 0 prints it to the same terminal.
  bool is_shown = true;
  /// Whether this process is rank 0.
  bool is_first = true;
};

/// Tells the other ranks of this one's failure, and gives the
/// first failure of any rank. The process must then exit at once, with std::_Exit, as threads may
/// be stuck on the network. Empty for a process that works alone.
std::optional<Failure> fail_together(int status, const std::string& message);

}  // namespace fovea
