#pragma once

#include <memory>

#include "text/grammar/schema.h"

namespace spillway::text {

/// Follows a JSON text byte by byte, for as long as it can still become a value that fits a schema.
///
/// It takes fewer texts than the schema does: properties come in the schema's order, literals in
/// one spelling, and white space as it is usually written. A copy is cheap. The schema must outlive
/// it.
class JsonMatcher {
public:
    explicit JsonMatcher(const SchemaNode& node);
    explicit JsonMatcher(const Schema& schema) : JsonMatcher(schema.root()) {}

    /// False if the text cannot go on so. The matcher then takes nothing more.
    bool push(char byte);
    [[nodiscard]] bool is_complete() const;
    /// False amid a character that a pattern has yet to judge, which may be a dead end.
    [[nodiscard]] bool can_pause() const;

    struct Frame;

private:
    /// The top of a stack for each way to read the text so far. Null is an empty stack.
    std::vector<std::shared_ptr<const Frame>> readings_;
    std::string gap_;  ///< The white space since the last token.
};

}  // namespace spillway::text
