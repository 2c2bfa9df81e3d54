#include "text/grammar/json_matcher.h"

#include <algorithm>
#include <optional>
#include <span>

#include "text/grammar/string_reader.h"
#include "text/white_space.h"

namespace spillway::text {

/// What comes next, and in `then` what comes after that.
struct JsonMatcher::Frame {
    enum class Expect {
        Value,
        Literal,   ///< The rest of one of `literals`, of which `count` bytes have come.
        Number,    ///< More of `text`, or its end.
        String,    ///< More after `count` characters.
        OtherKey,  ///< The same, of a property that `node` does not list.
        FirstItem,
        NextItem,  ///< A comma or the end, after `count` items.
        FirstKey,
        Key,      ///< After a comma. Properties before `count` are past.
        NextKey,  ///< A comma or the end.
        Colon,
    };

    Expect expect;
    const SchemaNode* node;
    std::shared_ptr<const Frame> then;
    size_t count = 0;
    std::span<const std::string> literals;
    std::string text;
    StringReader string;
    int depth = then ? then->depth + 1 : 0;
};

namespace {

using MatchFrame = JsonMatcher::Frame;
using MatchStack = std::shared_ptr<const MatchFrame>;
using Expect = MatchFrame::Expect;

MatchStack stacked(Expect expect, const SchemaNode* node, MatchStack then, size_t count = 0) {
    return std::make_shared<MatchFrame>(MatchFrame{expect, node, std::move(then), count});
}

bool may_close(const SchemaNode& object, size_t next) {
    return std::ranges::none_of(std::span(object.properties).subspan(next),
                                &SchemaNode::Property::required);
}

bool has_more_keys(const SchemaNode& object, size_t next) {
    return object.other_properties->is_possible ||
           std::ranges::any_of(std::span(object.properties).subspan(next),
                               [](const auto& property) { return property.value->is_possible; });
}

/// One space, or up to two line ends and an indent. A small model would fill any longer gap.
bool is_usual_gap(std::string_view gap, int depth) {
    constexpr size_t most_indent = 4;  // For each level.
    const size_t line_ends = std::min(gap.find_first_not_of('\n'), gap.size());
    const std::string_view indent = gap.substr(line_ends);
    if (line_ends == 0) return gap == " ";
    return line_ends <= 2 && indent.size() <= most_indent * depth &&
           indent.find_first_not_of(" \t") == indent.npos;
}

/// Takes each reading of a text one byte further.
class ByteStep {
public:
    explicit ByteStep(char byte) : byte_(byte) {}

    void advance(const MatchStack& stack) {
        if (!stack) return;
        const MatchFrame& top = *stack;
        if (top.expect == Expect::Literal) return literal(top.literals, top.count, top.then);
        if (top.expect == Expect::Number) return number(top);
        if (top.expect == Expect::String || top.expect == Expect::OtherKey) return string(top);
        if (is_space(byte_)) {
            space_depth = top.expect == Expect::Value ? top.depth : top.depth + 1;
            return keep(stack);
        }
        if (top.expect == Expect::Value) return value(*top.node, top.then);
        if (top.expect == Expect::FirstItem || top.expect == Expect::NextItem) return array(top);
        if (top.expect != Expect::Colon) return object(top);
        if (byte_ == ':') keep(stacked(Expect::Value, top.node, top.then));
    }

    std::vector<MatchStack> readings;
    std::optional<int> space_depth;  ///< The value's nesting, if the byte is space between tokens.

private:
    /// Leaving out a reading can only refuse more.
    void keep(MatchStack stack) {
        constexpr size_t most_readings = 1024;
        if (readings.size() < most_readings) readings.push_back(std::move(stack));
    }

    void value(const SchemaNode& node, const MatchStack& then) {
        constexpr int most_depth = 256;
        static const std::array<std::string, 3> words{"false", "null", "true"};
        for (const SchemaNode* alternative : node.alternatives) value(*alternative, then);
        literal(node.literals, 0, then);
        const auto has = [&](SchemaNode::Type type) { return (node.types & type) != 0; };
        const bool may_nest = !then || then->depth < most_depth;
        if (has(byte_ == 'n' ? SchemaNode::Null : SchemaNode::Boolean)) literal(words, 0, then);
        if (has(SchemaNode::Number)) number({Expect::Number, &node, then});
        if (has(SchemaNode::String) && byte_ == '"') keep(stacked(Expect::String, &node, then));
        if (has(SchemaNode::Array) && byte_ == '[' && may_nest)
            keep(stacked(Expect::FirstItem, &node, then));
        if (has(SchemaNode::Object) && byte_ == '{' && may_nest)
            keep(stacked(Expect::FirstKey, &node, then));
    }

    /// `sorted` have their first `at` bytes in common, and are all longer.
    void literal(std::span<const std::string> sorted, size_t at, const MatchStack& then) {
        const auto byte_at = [at](const std::string& text) {
            return static_cast<uint8_t>(text[at]);
        };
        const auto code = static_cast<uint8_t>(byte_);
        std::span<const std::string> left(std::ranges::lower_bound(sorted, code, {}, byte_at),
                                          std::ranges::upper_bound(sorted, code, {}, byte_at));
        for (; !left.empty() && left[0].size() == at + 1; left = left.subspan(1)) keep(then);
        if (left.empty()) return;
        keep(
            std::make_shared<MatchFrame>(MatchFrame{Expect::Literal, nullptr, then, at + 1, left}));
    }

    /// A number that is whole may go on, or may have ended.
    void number(MatchFrame top) {
        top.text += byte_;
        if (!top.node->number.may_start_with(top.text)) return;
        if (top.node->number.accepts(top.text)) keep(top.then);
        keep(std::make_shared<MatchFrame>(std::move(top)));
    }

    void string(MatchFrame top) {
        const SchemaNode& node = *top.node;
        const bool is_key = top.expect == Expect::OtherKey;
        const StringReader::Step step = top.string.push(byte_, top.text);
        if (step == StringReader::Step::Refused) return;
        if (step == StringReader::Step::Closed) {
            const bool fits = is_key ? std::ranges::count(node.properties, top.text,
                                                          &SchemaNode::Property::name) == 0
                                     : top.count >= node.min_length &&
                                           (!node.pattern || node.pattern->accepts(top.text));
            if (fits) keep(top.then);
            return;
        }
        if (!is_key && top.count == node.max_length) return;
        if (!is_key && step == StringReader::Step::Character) {
            ++top.count;
            if (!node.pattern) top.text.clear();
            if (node.pattern && !node.pattern->may_start_with(top.text)) return;
        }
        keep(std::make_shared<MatchFrame>(std::move(top)));
    }

    void array(const MatchFrame& top) {
        const SchemaNode& node = *top.node;
        if (byte_ == ']' && top.count >= node.min_items) keep(top.then);
        if (top.count == node.max_items || !node.item(top.count).is_possible) return;
        const MatchStack after = stacked(Expect::NextItem, &node, top.then, top.count + 1);
        if (top.expect == Expect::FirstItem) return value(node.item(0), after);
        if (byte_ == ',') keep(stacked(Expect::Value, &node.item(top.count), after));
    }

    void object(const MatchFrame& top) {
        const SchemaNode& node = *top.node;
        if (byte_ == '}' && top.expect != Expect::Key && may_close(node, top.count)) keep(top.then);
        if (top.expect == Expect::NextKey) {
            if (byte_ == ',' && has_more_keys(node, top.count))
                keep(stacked(Expect::Key, &node, top.then, top.count));
            return;
        }
        if (byte_ != '"') return;
        const auto after_key = [&](const SchemaNode* member, size_t next) {
            return stacked(Expect::Colon, member, stacked(Expect::NextKey, &node, top.then, next));
        };
        for (size_t index = top.count; index < node.properties.size(); ++index) {
            const SchemaNode::Property& property = node.properties[index];
            if (property.value->is_possible)
                literal({&property.key, 1}, 0, after_key(property.value, index + 1));
            if (property.required) return;
        }
        if (node.other_properties->is_possible) {
            keep(stacked(Expect::OtherKey, &node,
                         after_key(node.other_properties, node.properties.size())));
        }
    }

    char byte_;
};

}  // namespace

JsonMatcher::JsonMatcher(const SchemaNode& node)
    : readings_{stacked(Expect::Value, &node, nullptr)} {}

bool JsonMatcher::push(char byte) {
    ByteStep step(byte);
    for (const MatchStack& stack : readings_) step.advance(stack);
    gap_ = step.space_depth ? gap_ + byte : std::string();
    readings_ = std::move(step.readings);
    // Alternatives that have ended together are one reading again.
    readings_.erase(std::unique(readings_.begin(), readings_.end()), readings_.end());
    if (step.space_depth && !is_usual_gap(gap_, *step.space_depth)) readings_.clear();
    return !readings_.empty();
}

bool JsonMatcher::is_complete() const {
    return std::ranges::count(readings_, nullptr) > 0;
}

bool JsonMatcher::can_pause() const {
    return std::ranges::any_of(readings_, [](const MatchStack& stack) {
        return !stack || !stack->string.is_amid_character() || !stack->node->pattern;
    });
}

}  // namespace spillway::text
