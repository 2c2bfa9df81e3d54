// The values of a template, which behave as Python's do. All but namespaces are immutable.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "text/marked_text.h"

namespace spillway::text::jinja {

inline constexpr int max_value_depth = 64;
inline constexpr size_t max_list_items = 1 << 20;

class Value;
class Dict;
struct Arguments;
using Items = std::vector<Value>;
using Callable = std::function<Value(const Arguments&)>;

struct Undefined {
    const char* name = "a value";  ///< Points into the template, for messages.
};
struct None {};

/// The one mutable thing. The rendering owns its fields, so it may refer to itself.
struct Namespace {
    Dict* fields;
};

class Value {
public:
    Value() = default;
    Value(Undefined undefined) : data_(undefined) {}
    Value(None none) : data_(none) {}
    Value(bool truth) : data_(truth) {}
    Value(int64_t integer) : data_(integer) {}
    Value(double number) : data_(number) {}
    Value(const char* text) : Value(MarkedText(text)) {}
    Value(MarkedText text);
    Value(Items items, bool is_tuple = false);
    Value(Dict dict);
    Value(Namespace space) : data_(space) {}
    static Value from_function(Callable function);

    enum class Kind {
        Undefined,
        None,
        Boolean,
        Integer,
        Float,
        String,
        List,
        Dict,
        Namespace,
        Function
    };
    [[nodiscard]] Kind kind() const { return static_cast<Kind>(data_.index()); }
    [[nodiscard]] bool is(Kind other) const { return kind() == other; }
    /// As in Python, a boolean counts as an integer.
    [[nodiscard]] bool is_integer() const { return is(Kind::Integer) || is(Kind::Boolean); }
    [[nodiscard]] bool is_number() const { return is_integer() || is(Kind::Float); }
    [[nodiscard]] bool is_absent() const { return is(Kind::Undefined) || is(Kind::None); }
    [[nodiscard]] bool is_tuple() const { return is_tuple_; }
    [[nodiscard]] bool truth() const;

    // Each throws for a value of another kind.
    [[nodiscard]] int64_t integer() const;
    [[nodiscard]] double number() const;
    [[nodiscard]] const MarkedText& text() const;
    [[nodiscard]] const Items& items() const;
    [[nodiscard]] const Dict& dict() const;
    [[nodiscard]] Dict& fields() const;  ///< Of a namespace.
    [[nodiscard]] const Callable& function() const;
    [[noreturn]] void refuse(std::string_view expected) const;

    /// What a loop visits: a list's items, a mapping's keys or a string's characters.
    [[nodiscard]] Items elements() const;
    [[nodiscard]] int64_t length() const;

    /// Roughly the bytes that it would take with nothing shared, which bounds the work of printing
    /// or comparing it.
    [[nodiscard]] size_t weight() const { return weight_; }
    /// Roughly the memory that nothing but this value holds.
    [[nodiscard]] size_t unshared_bytes() const;

private:
    void weigh(const Value& part);

    std::variant<Undefined, None, bool, int64_t, double, std::shared_ptr<const MarkedText>,
                 std::shared_ptr<const Items>, std::shared_ptr<const Dict>, Namespace,
                 std::shared_ptr<const Callable>>
        data_;
    uint32_t weight_ = 32;
    uint8_t depth_ = 0;
    bool is_tuple_ = false;
};

using Kind = Value::Kind;

/// A mapping that keeps its keys in the order of insertion.
class Dict {
public:
    using Entry = std::pair<Value, Value>;

    void set(const Value& key, Value value);
    /// Null if there is no such key.
    [[nodiscard]] const Value* find(const Value& key) const { return value_at(position(key)); }
    [[nodiscard]] const Value* find_name(std::string_view name) const {
        return value_at(position_of_name(name));
    }
    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
    /// The entries as (key, value) tuples.
    [[nodiscard]] Items pairs() const;

private:
    /// Past the end for a key that is absent.
    [[nodiscard]] size_t position(const Value& key) const;
    [[nodiscard]] size_t position_of_name(std::string_view name) const;
    [[nodiscard]] const Value* value_at(size_t at) const;

    std::vector<Entry> entries_;
    std::map<std::string, size_t, std::less<>> index_;
};

struct Arguments {
    Items positional;
    Dict named;

    /// The parameter with that position and name, or `otherwise` if it was not passed.
    [[nodiscard]] Value get(size_t position, std::string_view name, Value otherwise = {}) const;
};

}  // namespace spillway::text::jinja
