#include "fovea/base/without_codecs.h"

#include <fmt/format.h>

#include <mutex>

#include "fovea/base/log/log.h"
#include "fovea/report/event_file.h"

namespace fovea {

void update_event_file(const Path&, const FitRecord&) {
  static std::once_flag told;
  std::call_once(told, [] {
    log_info(fmt::format("no TensorBoard files are written, as {}", kBuiltWithoutCodecs));
  });
}

}  // namespace fovea
