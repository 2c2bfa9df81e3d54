// A reply as a parser reads it when it arrives in pieces.
#pragma once

#include "text/reply/reply_parser.h"

namespace spillway::testing {

/// Without the ids of calls, which are drawn at random.
inline std::vector<Part> parts_of(const text::ReplyStart& start, std::string_view reply,
                                  size_t piece_bytes) {
    text::ReplyParser parser(start);
    std::vector<Part> parts;
    for (size_t at = 0; at < reply.size(); at += piece_bytes) {
        parser.push(reply.substr(at, piece_bytes));
        append_parts(parts, parser.take());
    }
    parser.finish();
    append_parts(parts, parser.take());
    for (Part& part : parts) part.call_id.clear();
    return parts;
}

}  // namespace spillway::testing
