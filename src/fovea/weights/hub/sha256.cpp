#include "fovea/weights/hub/sha256.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>

#include "fovea/base/error.h"

namespace fovea {

std::string sha256_text(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  if (SHA256(start, bytes.size(), digest.data()) == nullptr) {
    throw Error("OpenSSL cannot compute SHA-256; check its configuration");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace fovea
