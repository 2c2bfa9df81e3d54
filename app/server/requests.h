#pragma once

#include <string_view>

#include "spillway/types.h"

namespace spillway::server {

enum class Endpoint { Chat, Completion };

struct ApiRequest {
    Request request;
    bool stream = false;
    bool stream_usage = false;
};

/// Reads the JSON body of a request. Throws ApiError for a wrong value, and for a feature that we
/// lack. Fields that it does not know are ignored.
ApiRequest parse_request(Endpoint endpoint, std::string_view body, const Request& defaults);

}  // namespace spillway::server
