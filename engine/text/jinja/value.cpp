#include "text/jinja/value.h"

#include <algorithm>
#include <array>

#include "text/jinja/printing.h"
#include "text/utf8.h"

namespace spillway::text::jinja {
namespace {

constexpr size_t max_weight = 64 << 20;
/// Most mappings are small. The names among their first keys are found by a scan, not the index.
constexpr size_t unindexed_entries = 16;

/// No string starts with 0xff, so other keys cannot be taken for one.
std::string index_key(const Value& key) {
    return key.is(Kind::String) ? key.text().bytes() : "\xff" + to_text(key).bytes();
}

}  // namespace

Value::Value(MarkedText text) {
    weight_ += text.size();
    data_ = std::make_shared<const MarkedText>(std::move(text));
}

Value::Value(Items items, bool is_tuple) : is_tuple_(is_tuple) {
    for (const Value& item : items) weigh(item);
    data_ = std::make_shared<const Items>(std::move(items));
}

Value::Value(Dict dict) {
    for (const auto& [key, value] : dict.entries()) {
        weigh(key);
        weigh(value);
    }
    data_ = std::make_shared<const Dict>(std::move(dict));
}

Value Value::from_function(Callable function) {
    Value value;
    value.data_ = std::make_shared<const Callable>(std::move(function));
    return value;
}

void Value::weigh(const Value& part) {
    weight_ += part.weight_;
    depth_ = std::max<uint8_t>(depth_, part.depth_ + 1);
    if (weight_ > max_weight) throw Error("a list or a mapping is too large");
    if (depth_ > max_value_depth) throw Error("a value is nested too deeply");
}

size_t Value::unshared_bytes() const {
    constexpr size_t overhead = 128;
    const auto is_alone = []<class Data>(const Data& data) {
        if constexpr (requires { data.use_count(); }) return data.use_count() == 1;
        return false;
    };
    if (!std::visit(is_alone, data_)) return 0;
    size_t bytes = overhead;
    if (is(Kind::String)) bytes += 2 * text().size();
    if (is(Kind::List)) {
        for (const Value& item : items()) bytes += sizeof item + item.unshared_bytes();
    }
    if (is(Kind::Dict)) {
        for (const auto& entry : dict().entries())
            bytes += overhead + entry.second.unshared_bytes();
    }
    return bytes;
}

bool Value::truth() const {
    if (is_number()) return number() != 0;
    if (is(Kind::String)) return !text().empty();
    if (is(Kind::List) || is(Kind::Dict)) return length() > 0;
    return !is_absent();
}

void Value::refuse(std::string_view expected) const {
    if (const auto* undefined = std::get_if<Undefined>(&data_)) {
        throw Error(std::string(undefined->name) + " is undefined");
    }
    constexpr std::array names{"",         "none",   "a boolean", "an integer",  "a float",
                               "a string", "a list", "a mapping", "a namespace", "a function"};
    throw Error("expected " + std::string(expected) + " but got " + names[data_.index()]);
}

int64_t Value::integer() const {
    if (is(Kind::Boolean)) return std::get<bool>(data_) ? 1 : 0;
    if (!is(Kind::Integer)) refuse("an integer");
    return std::get<int64_t>(data_);
}

double Value::number() const {
    if (!is_number()) refuse("a number");
    return is_integer() ? static_cast<double>(integer()) : std::get<double>(data_);
}

const MarkedText& Value::text() const {
    if (!is(Kind::String)) refuse("a string");
    return *std::get<std::shared_ptr<const MarkedText>>(data_);
}

const Items& Value::items() const {
    if (!is(Kind::List)) refuse("a list");
    return *std::get<std::shared_ptr<const Items>>(data_);
}

const Dict& Value::dict() const {
    if (!is(Kind::Dict)) refuse("a mapping");
    return *std::get<std::shared_ptr<const Dict>>(data_);
}

Dict& Value::fields() const {
    if (!is(Kind::Namespace)) refuse("a namespace");
    return *std::get<Namespace>(data_).fields;
}

const Callable& Value::function() const {
    if (!is(Kind::Function)) refuse("a function");
    return *std::get<std::shared_ptr<const Callable>>(data_);
}

Items Value::elements() const {
    Items result;
    if (is(Kind::String)) {
        if (text().size() > max_list_items) throw Error("a string is too long to take apart");
        const std::string_view bytes = text().bytes();
        for (size_t at = 0; at < bytes.size(); at += result.back().text().size()) {
            result.emplace_back(text().substr(at, utf8::first(bytes.substr(at)).bytes));
        }
    } else if (is(Kind::Dict)) {
        for (const auto& entry : dict().entries()) result.push_back(entry.first);
    } else if (!is(Kind::Undefined)) {
        result = items();
    }
    return result;
}

int64_t Value::length() const {
    if (is(Kind::Undefined)) return 0;
    if (is(Kind::Dict)) return std::ssize(dict().entries());
    if (!is(Kind::String)) return std::ssize(items());
    return std::ssize(text().bytes()) -
           std::ranges::count_if(text().bytes(), utf8::is_continuation);
}

void Dict::set(const Value& key, Value value) {
    if (const size_t at = position(key); at < entries_.size()) {
        entries_[at].second = std::move(value);
        return;
    }
    if (!key.is(Kind::String) || entries_.size() >= unindexed_entries) {
        index_.emplace(index_key(key), entries_.size());
    }
    entries_.emplace_back(key, std::move(value));
}

size_t Dict::position(const Value& key) const {
    return key.is(Kind::String) ? position_of_name(key.text().bytes())
                                : position_of_name(index_key(key));
}

size_t Dict::position_of_name(std::string_view name) const {
    for (size_t at = 0; at < std::min(entries_.size(), unindexed_entries); ++at) {
        const Value& key = entries_[at].first;
        if (key.is(Kind::String) && key.text().bytes() == name) return at;
    }
    const auto slot = index_.find(name);
    return slot == index_.end() ? entries_.size() : slot->second;
}

const Value* Dict::value_at(size_t at) const {
    return at < entries_.size() ? &entries_[at].second : nullptr;
}

Items Dict::pairs() const {
    Items result;
    for (const auto& [key, value] : entries_) result.emplace_back(Items{key, value}, true);
    return result;
}

Value Arguments::get(size_t position, std::string_view name, Value otherwise) const {
    if (position < positional.size()) return positional[position];
    if (const Value* value = named.find_name(name)) return *value;
    return otherwise;
}

}  // namespace spillway::text::jinja
