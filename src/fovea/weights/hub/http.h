#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace fovea {

struct HttpRequest {
  std::string url;
  /// Sent as a bearer token, and never to a host that a redirect names.
  std::string token;
  /// How long the connection may stay silent.
  long timeout_seconds = 10;
};

struct HttpResponse {
  /// 0 if nothing was heard.
  long status = 0;
  /// By lower-case name.
  std::map<std::string, std::string> headers;
  /// Why the transfer broke off; empty if it did not.
  std::string failure;
};

/// Follows no redirect.
HttpResponse http_head(const HttpRequest& request);

/// Hands `receive` the bytes from `offset` on, also if the server sends the whole file again.
/// The body of an error is dropped. What `receive` throws ends the transfer and is rethrown.
HttpResponse http_get(const HttpRequest& request, std::uint64_t offset,
                      const std::function<void(std::string_view)>& receive);

}  // namespace fovea
