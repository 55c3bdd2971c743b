#include "fovea/base/error.h"
#include "fovea/base/files/output_path.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/task_choice.h"
#include "fovea/tasks/detect/options.h"
#include "fovea/tasks/detect/tile_writer.h"
#include "fovea/tasks/task_list.h"

namespace fovea {

Json tile_command(Invocation& call) {
  detect::TileRequest request;
  MachineSettings machine;
  OptionSet options;
  options.heading("Tiles");
  options.add("out", request.out, "A new folder for the tiles and their labels").placeholder("DIR");
  detect::declare_tiling_options(options, request.tiling);
  options.add("skip-empty", request.skip_empty, "Leave out labelled tiles without objects");
  options.heading("Data");
  detect::declare_options(options, request.labels);
  declare_reading_options(options, request.data);
  declare_case_options(options, request.data);
  options.heading("Machine");
  options.add("threads", machine.threads, "Tiles to write at a time")
      .range(1, 4096)
      .default_is("one per core");
  request.data.data =
      call.parse(options, 1, 1, every_option_name(find_task(detect::kTaskName))).front();

  if (request.out.empty()) {
    call.refuse("--out is missing");
  }
  require_writable(request.out);
  if (!is_free_folder(request.out)) {
    throw InputError("{}: this already exists; choose a new or empty folder", request.out.string());
  }
  options.suggest(request.tiling.overlap, detect::usual_overlap(request.tiling.size));
  machine.device = "cpu";
  set_up_machine(machine);
  return detect::write_tiles(request);
}

}  // namespace fovea
