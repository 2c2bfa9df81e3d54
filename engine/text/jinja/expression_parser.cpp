#include "text/jinja/expression_parser.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "gguf/input_file.h"
#include "text/jinja/budget.h"

namespace spillway::text::jinja {
namespace {

using Node = Expression::Type;
using Word = Lexeme::Type;

/// From the loosest binding to the tightest.
constexpr auto arithmetic_levels = std::to_array<std::array<std::string_view, 4>>(
    {{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}});

Expression literal(Value value) {
    return {.value = std::move(value)};
}

Expression node(Node type, std::string name, std::vector<Expression> operands) {
    int depth = 0;
    for (const Expression& operand : operands) depth = std::max(depth, operand.depth + 1);
    if (depth > Descent::max_depth) throw Error("it is nested too deeply");
    return {.type = type, .name = std::move(name), .operands = std::move(operands), .depth = depth};
}

/// A list of operands that moves them, where braces would copy.
template <class... Operand>
std::vector<Expression> of(Operand... operand) {
    std::vector<Expression> operands;
    (operands.push_back(std::move(operand)), ...);
    return operands;
}

}  // namespace

const Lexeme& ExpressionParser::peek(size_t ahead) const {
    return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

bool ExpressionParser::sees(std::string_view spelling, size_t ahead) const {
    const Lexeme& lexeme = peek(ahead);
    return (lexeme.type == Word::Name || lexeme.type == Word::Symbol) && lexeme.text == spelling;
}

bool ExpressionParser::accept(std::string_view spelling) {
    if (!sees(spelling)) return false;
    ++next_;
    return true;
}

void ExpressionParser::expect(std::string_view spelling) {
    if (!accept(spelling)) refuse(spelling);
}

std::string ExpressionParser::expect(Word type, std::string_view description) {
    if (peek().type != type) refuse(description);
    return lexemes_[next_++].text;
}

void ExpressionParser::refuse(std::string_view expected) const {
    throw Error("expected " + std::string(expected) + " but found " + gguf::printable(peek().text));
}

void ExpressionParser::items_until(std::string_view close, const std::function<void()>& item) {
    while (!accept(close)) {
        item();
        if (!accept(",")) return expect(close);
    }
}

Expression ExpressionParser::expression_list(bool allows_conditional) {
    const auto item = [&] { return allows_conditional ? expression() : logical(true); };
    Expression first = item();
    if (!sees(",")) return first;
    Operands items = of(std::move(first));
    while (accept(",") && peek().type != Word::TagEnd && !sees(")")) items.push_back(item());
    return node(Node::Tuple, {}, std::move(items));
}

Expression ExpressionParser::target() {
    const Descent descent(depth_);
    Operands targets;
    do {
        if (accept("(")) {
            targets.push_back(target());
            expect(")");
            continue;
        }
        Expression variable = node(Node::Variable, expect(Word::Name, "a name"), {});
        targets.push_back(sees(".") ? with_postfixes(std::move(variable)) : std::move(variable));
    } while (accept(","));
    return targets.size() == 1 ? std::move(targets[0]) : node(Node::Tuple, {}, std::move(targets));
}

Expression ExpressionParser::expression() {
    const Descent descent(depth_);
    Expression result = logical(true);
    while (accept("if")) {
        Expression condition = logical(true);
        Expression otherwise = accept("else") ? expression() : Expression();
        result = node(Node::Conditional, {},
                      of(std::move(condition), std::move(result), std::move(otherwise)));
    }
    return result;
}

Expression ExpressionParser::logical(bool is_or) {
    const auto operand = [&] { return is_or ? logical(false) : negation(); };
    Expression left = operand();
    while (accept(is_or ? "or" : "and")) {
        left = node(is_or ? Node::Or : Node::And, {}, of(std::move(left), operand()));
    }
    return left;
}

Expression ExpressionParser::negation() {
    if (!accept("not")) return comparison();
    const Descent descent(depth_);
    return node(Node::Not, {}, of(negation()));
}

Expression ExpressionParser::comparison() {
    const auto accept_operator = [&]() -> std::string {
        for (const char* symbol : {"==", "!=", "<", "<=", ">", ">=", "in"}) {
            if (accept(symbol)) return symbol;
        }
        return sees("in", 1) && accept("not") && accept("in") ? "not in" : "";
    };
    Operands operands = of(arithmetic(0));
    for (std::string symbol; !(symbol = accept_operator()).empty();) {
        operands.push_back(node(Node::Named, symbol, of(arithmetic(0))));
    }
    if (operands.size() == 1) return std::move(operands[0]);
    return node(Node::Comparison, {}, std::move(operands));
}

Expression ExpressionParser::arithmetic(size_t level) {
    if (level == arithmetic_levels.size()) return with_filters(signed_operand());
    Expression left = arithmetic(level + 1);
    while (peek().type == Word::Symbol &&
           std::ranges::count(arithmetic_levels[level], peek().text) > 0) {
        const std::string symbol = expect(Word::Symbol, "an operator");
        left = node(Node::Arithmetic, symbol, of(std::move(left), arithmetic(level + 1)));
    }
    return left;
}

Expression ExpressionParser::signed_operand() {
    if (!sees("-") && !sees("+")) return with_postfixes(primary());
    const Descent descent(depth_);
    const std::string sign = expect(Word::Symbol, "a sign");
    return node(Node::Arithmetic, sign, of(literal(int64_t{0}), signed_operand()));
}

Expression ExpressionParser::with_filters(Expression subject) {
    while (true) {
        if (accept("|")) {
            subject = filters(std::move(subject));
        } else if (accept("is")) {
            subject = predicate(std::move(subject));
        } else {
            return subject;
        }
    }
}

Expression ExpressionParser::filters(Expression subject) {
    do {
        const std::string name = expect(Word::Name, "a filter");
        subject = node(Node::Filter, name, with_arguments(std::move(subject)));
    } while (accept("|"));
    return subject;
}

Expression ExpressionParser::predicate(Expression subject) {
    const bool is_negated = accept("not");
    const std::string name = expect(Word::Name, "a test");
    const Word next = peek().type;
    const bool is_keyword = sees("else") || sees("or") || sees("and") || sees("if");
    const bool has_bare_argument = (next == Word::Name && !is_keyword) || next == Word::String ||
                                   next == Word::Number || sees("[") || sees("{");
    Expression test = node(Node::Predicate, name,
                           has_bare_argument ? of(std::move(subject), with_postfixes(primary()))
                                             : with_arguments(std::move(subject)));
    if (!is_negated) return test;
    return node(Node::Not, {}, of(std::move(test)));
}

ExpressionParser::Operands ExpressionParser::with_arguments(Expression subject) {
    Operands operands = of(std::move(subject));
    if (!accept("(")) return operands;
    items_until(")", [&] {
        if (sees("*") || sees("**")) {
            const std::string stars = expect(Word::Symbol, "*");
            operands.push_back(node(Node::Spread, stars, of(expression())));
        } else if (sees("=", 1)) {
            const std::string name = expect(Word::Name, "a name");
            expect("=");
            operands.push_back(node(Node::Named, name, of(expression())));
        } else {
            operands.push_back(expression());
        }
    });
    return operands;
}

Expression ExpressionParser::with_postfixes(Expression subject) {
    while (true) {
        if (sees("(")) {
            subject = node(Node::Call, {}, with_arguments(std::move(subject)));
        } else if (accept("[")) {
            subject = subscript(std::move(subject));
            expect("]");
        } else if (!accept(".")) {
            return subject;
        } else if (peek().type == Word::Number) {
            subject = node(Node::Subscript, {}, of(std::move(subject), number()));
        } else {
            subject = node(Node::Attribute, expect(Word::Name, "a name"), of(std::move(subject)));
            subject.value = MarkedText(subject.name);
        }
    }
}

Expression ExpressionParser::subscript(Expression subject) {
    const auto bound = [&] { return sees(":") || sees("]") ? Expression() : expression(); };
    Expression start = sees(":") ? Expression() : expression();
    if (!accept(":")) return node(Node::Subscript, {}, of(std::move(subject), std::move(start)));
    Expression stop = bound();
    Expression step = accept(":") ? bound() : Expression();
    return node(Node::Slice, {},
                of(std::move(subject), std::move(start), std::move(stop), std::move(step)));
}

Expression ExpressionParser::primary() {
    if (accept("true") || accept("True")) return literal(true);
    if (accept("false") || accept("False")) return literal(false);
    if (accept("none") || accept("None")) return literal(None{});
    if (sees("loop")) ++loop_mentions_;
    if (peek().type == Word::Name) return node(Node::Variable, expect(Word::Name, "a name"), {});
    if (peek().type == Word::Number) return number();
    if (peek().type != Word::String) return bracketed();
    MarkedText text;
    while (peek().type == Word::String) text.append(expect(Word::String, "a string"));
    return literal(text);
}

Expression ExpressionParser::number() {
    const std::string digits = expect(Word::Number, "a number");
    const auto parse_as = [&](auto value) {
        if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec !=
            std::errc()) {
            throw Error("a number is too large");
        }
        return literal(value);
    };
    return digits.find_first_of(".eE") == std::string::npos ? parse_as(int64_t{}) : parse_as(0.0);
}

Expression ExpressionParser::bracketed() {
    Operands items;
    if (accept("[")) {
        items_until("]", [&] { items.push_back(expression()); });
        return node(Node::List, {}, std::move(items));
    }
    if (accept("{")) {
        items_until("}", [&] {
            items.push_back(expression());
            expect(":");
            items.push_back(expression());
        });
        return node(Node::Dict, {}, std::move(items));
    }
    if (!accept("(")) refuse("an expression");
    Expression inner = sees(")") ? node(Node::Tuple, {}, {}) : expression_list();
    expect(")");
    return inner;
}

}  // namespace spillway::text::jinja
