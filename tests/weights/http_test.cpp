#include "fovea/weights/hub/http.h"

#include <gtest/gtest.h>

namespace fovea {

// Only the addresses are read; nothing connects.
TEST(HubToken, IsPrivateOnlyOverHttpsOrLoopback) {
  for (const char* url : {"https://hub.example/a", "HTTPS://hub.example", "http://localhost:81/a",
                          "http://127.0.0.1/a", "http://127.8.0.2:81", "http://[::1]:81/a"}) {
    EXPECT_TRUE(keeps_token_private(url)) << url;
  }
  for (const char* url :
       {"http://hub.example/a", "hub.example/a", "http://192.0.2.1/a", "http://127.0.0.1.example/a",
        "http://localhost.example", "http://localhost@hub.example/a",
        "http://hub.example/https://127.0.0.1", "ftp://localhost/a", ""}) {
    EXPECT_FALSE(keeps_token_private(url)) << url;
  }
}

}  // namespace fovea
