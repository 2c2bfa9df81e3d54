// A JSON Schema, cut down to what can be enforced while a value is being written.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "text/grammar/number_rule.h"
#include "text/grammar/string_pattern.h"

namespace spillway::text {

struct SchemaNode {
    enum Type : uint8_t { Null = 1, Boolean = 2, Number = 4, String = 8, Array = 16, Object = 32 };
    static constexpr size_t unlimited = SIZE_MAX;

    struct Property {
        std::string name;
        std::string key;  ///< The name as JSON.
        const SchemaNode* value;
        bool required;
    };

    /// A value fits one of the alternatives, or is one of the literals, or has one of the types.
    std::vector<const SchemaNode*> alternatives;
    std::vector<std::string> literals;  ///< As JSON, and sorted.
    unsigned types = 0;                 ///< Only those of which some value can be written.

    NumberRule number;

    size_t min_length = 0;  ///< In characters.
    size_t max_length = unlimited;
    std::optional<StringPattern> pattern;

    std::vector<const SchemaNode*> first_items;
    const SchemaNode* other_items = nullptr;
    size_t min_items = 0;
    size_t max_items = unlimited;

    std::vector<Property> properties;  ///< In the order in which they are written.
    const SchemaNode* other_properties = nullptr;

    bool is_possible = false;  ///< Some value fits.

    [[nodiscard]] const SchemaNode& item(size_t index) const {
        return *(index < first_items.size() ? first_items[index] : other_items);
    }
};

class Schema {
public:
    /// Throws Error, which names any keyword that cannot be enforced.
    explicit Schema(std::string_view json);
    Schema(const Schema&) = delete;
    Schema& operator=(const Schema&) = delete;

    [[nodiscard]] const SchemaNode& root() const { return *root_; }

private:
    std::deque<SchemaNode> nodes_;
    const SchemaNode* root_;
};

}  // namespace spillway::text
