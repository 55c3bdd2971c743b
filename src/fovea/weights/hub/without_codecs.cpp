#include "fovea/base/without_codecs.h"

#include "fovea/base/error.h"
#include "fovea/weights/hub/http.h"
#include "fovea/weights/hub/sha256.h"

namespace fovea {

bool keeps_token_private(const std::string&) { return false; }

HttpResponse http_head(const HttpRequest&) { return {.failure = std::string(kBuiltWithoutCodecs)}; }

HttpResponse http_get(const HttpRequest& request, std::uint64_t,
                      const std::function<void(std::string_view)>&) {
  return http_head(request);
}

std::string sha256_text(std::string_view) {
  throw InputError("a download cannot be verified, as {}", kBuiltWithoutCodecs);
}

}  // namespace fovea
