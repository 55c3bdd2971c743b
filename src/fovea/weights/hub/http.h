#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace fovea {

struct HttpRequest {
  std::string url;
  /// Sent as a bearer token if keeps_token_private(url), and never to a host that a redirect names.
  std::string token;
  /// How long the connection may stay silent.
  long timeout_seconds = 10;
};

struct HttpResponse {
  /// 0 if nothing was heard.
  long status = 0;
  /// Whether the answer is from the server that was asked, not from one that a redirect named.
  bool is_from_origin = true;
  /// By lower-case name.
  std::map<std::string, std::string> headers;
  /// Why the transfer broke off; empty if it did not.
  std::string failure;
  /// Whether that was after the server had been reached, so that another try may succeed.
  bool was_dropped = false;
  /// The whole address that a redirect names, if that is on the same server.
  std::string moved_to;
  /// What Retry-After asks for; 0 without it.
  std::int64_t retry_seconds = 0;
};

/// Whether the address is https, or http to this machine's loopback interface.
bool keeps_token_private(const std::string& url);

/// Follows no redirect.
HttpResponse http_head(const HttpRequest& request);

/// Hands `receive` the bytes from `offset` on, also if the server sends the whole file again.
/// The body of an error is dropped. What `receive` throws ends the transfer and is rethrown.
HttpResponse http_get(const HttpRequest& request, std::uint64_t offset,
                      const std::function<void(std::string_view)>& receive);

}  // namespace fovea
