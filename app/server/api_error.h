#pragma once

#include <string>

#include "spillway/error.h"

namespace spillway::server {

/// A request that is refused or has failed, with what OpenAI's error object says about it.
class ApiError : public Error {
public:
    ApiError(int http_status, std::string error_code, const std::string& message,
             std::string parameter = {})
        : Error(message),
          status(http_status),
          code(std::move(error_code)),
          param(std::move(parameter)) {}

    int status;
    std::string code;
    std::string param;  ///< Empty if no one field is at fault.
};

}  // namespace spillway::server
