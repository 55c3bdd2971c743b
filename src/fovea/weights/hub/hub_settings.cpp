#include "fovea/weights/hub/hub_settings.h"

#include <algorithm>

#include "fovea/base/environment.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

std::string hub_variable(const char* name, const std::string& fallback = "") {
  return environment_text(name).value_or(fallback);
}

bool is_switched_on(const char* variable) {
  const std::string value = lowercase(hub_variable(variable));
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

Path hub_folder(const char* variable, const Path& fallback) {
  const std::string value = hub_variable(variable, fallback.string());
  return value.starts_with("~/") ? hub_variable("HOME", ".") + value.substr(1) : value;
}

Path hub_home() {
  return hub_folder("HF_HOME", hub_folder("XDG_CACHE_HOME", "~/.cache") / "huggingface");
}

}  // namespace

std::string hub_endpoint() {
  const std::string endpoint = hub_variable("HF_ENDPOINT", "https://huggingface.co");
  return endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
}

Path hub_cache() {
  return hub_folder("HF_HUB_CACHE", hub_folder("HUGGINGFACE_HUB_CACHE", hub_home() / "hub"));
}

std::string hub_token() {
  if (hub_token_is_disabled()) {
    return "";
  }
  const Path saved = hub_folder("HF_TOKEN_PATH", hub_home() / "token");
  std::error_code ignored;
  const std::string token = trim(hub_variable("HF_TOKEN", hub_variable("HUGGING_FACE_HUB_TOKEN")));
  return token.empty() && std::filesystem::is_regular_file(saved, ignored) ? trim(read_file(saved))
                                                                           : token;
}

bool hub_token_is_disabled() { return is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"); }

std::string hub_offline_variable() {
  const char* variable =
      environment_text("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
  return is_switched_on(variable) ? variable : "";
}

long hub_timeout(const char* variable) {
  constexpr double day = 86'400;
  const double seconds = parse_real(hub_variable(variable)).value_or(10);
  return static_cast<long>(seconds >= 1 ? std::min(seconds, day) : 1);
}

}  // namespace fovea
