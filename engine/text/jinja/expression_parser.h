#pragma once

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

namespace spillway::text::jinja {

/// Reads lexemes in order, and expressions from them, with Jinja's precedence.
class ExpressionParser {
public:
    explicit ExpressionParser(std::vector<Lexeme> lexemes) : lexemes_(std::move(lexemes)) {}

    [[nodiscard]] const Lexeme& peek(size_t ahead = 0) const;
    /// Whether a name or a symbol that is spelled so comes next.
    [[nodiscard]] bool sees(std::string_view spelling, size_t ahead = 0) const;
    bool accept(std::string_view spelling);
    void expect(std::string_view spelling);
    std::string expect(Lexeme::Type type, std::string_view description);
    /// How often the variable `loop` has been read so far.
    [[nodiscard]] int loop_mentions() const { return loop_mentions_; }

    Expression expression();
    /// Expressions with commas between them make a tuple. In the head of a loop, "if" ends them.
    Expression expression_list(bool allows_conditional = true);
    /// What can be assigned to: a name, a namespace's field, or a tuple of these.
    Expression target();
    /// `subject | name(arguments) | ...`, from the first name on.
    Expression filters(Expression subject);

private:
    using Operands = std::vector<Expression>;

    [[noreturn]] void refuse(std::string_view expected) const;
    Expression logical(bool is_or);
    Expression negation();
    Expression comparison();
    Expression arithmetic(size_t level);
    Expression signed_operand();
    Expression with_filters(Expression subject);
    Expression predicate(Expression subject);
    Expression with_postfixes(Expression subject);
    Expression subscript(Expression subject);
    Expression primary();
    Expression number();
    Expression bracketed();
    /// `subject`, then the arguments in parentheses, if those come next.
    Operands with_arguments(Expression subject);
    /// Calls `item` for each of a list with commas, up to and including `close`.
    void items_until(std::string_view close, const std::function<void()>& item);

    std::vector<Lexeme> lexemes_;
    size_t next_ = 0;
    int depth_ = 0;
    int loop_mentions_ = 0;
};

}  // namespace spillway::text::jinja
