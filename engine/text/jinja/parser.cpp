#include "text/jinja/parser.h"

#include <algorithm>
#include <utility>

#include "text/jinja/budget.h"
#include "text/jinja/expression_parser.h"

namespace spillway::text::jinja {
namespace {

class StatementParser {
public:
    explicit StatementParser(std::string_view source) : input_(lex(source)) {}

    Body run() {
        try {
            return body_until({});
        } catch (const Error& error) {
            throw LocatedError(input_.peek().line, error.what());
        }
    }

private:
    using Type = Statement::Type;

    void end_tag() { input_.expect(Lexeme::Type::TagEnd, "the end of the tag"); }

    /// Statements up to a tag that starts with one of `words`, which is left to be read next.
    Body body_until(std::initializer_list<std::string_view> words) {
        const Descent descent(depth_);
        Body body;
        while (input_.peek().type != Lexeme::Type::End) {
            const Lexeme::Type type = input_.peek().type;
            Statement statement{.line = input_.peek().line};
            const std::string text = input_.expect(type, "");
            if (type == Lexeme::Type::Text) {
                statement.value.value = MarkedText(text);
            } else if (type == Lexeme::Type::OutputStart) {
                statement.value = input_.expression_list();
                end_tag();
            } else if (std::ranges::count(words, input_.peek().text) > 0) {
                return body;
            } else {
                read_block(statement);
                end_tag();
            }
            body.push_back(std::move(statement));
        }
        if (words.size() > 0) throw Error(std::string(*words.begin()) + " is missing");
        return body;
    }

    /// From the end of an opening tag to the word of the closing one.
    Body body_closed_by(std::string_view word) {
        end_tag();
        Body body = body_until({word});
        input_.expect(word);
        return body;
    }

    /// Reads all but the end of the statement's last tag.
    void read_block(Statement& statement) {
        const std::string word = input_.expect(Lexeme::Type::Name, "a statement");
        if (word == "if") return read_if(statement);
        if (word == "for") return read_for(statement);
        if (word == "set") return read_set(statement);
        if (word == "with") return read_with(statement);
        if (word == "call") return read_call(statement);
        if (word == "macro") {
            read_macro(statement, input_.expect(Lexeme::Type::Name, "a name"));
            statement.body = captured_body("endmacro");
        } else if (word == "filter") {
            statement.value = input_.filters({.type = Expression::Type::Captured});
            statement.body = captured_body("endfilter");
        } else if (word == "generation") {  // Hugging Face's mark for the assistant's text.
            statement.type = Type::Block;
            statement.body = body_closed_by("endgeneration");
        } else if ((word == "break" || word == "continue") && in_loop_) {
            statement.type = word == "break" ? Type::Break : Type::Continue;
        } else {
            throw Error("unexpected " + word.substr(0, 80));
        }
    }

    void read_if(Statement& statement) {
        statement.type = Type::If;
        const auto add_branch = [&](Expression condition) {
            // Not in one initialiser: if that throws midway, GCC 12 destroys members it never made.
            Statement branch{.type = Type::Branch, .line = input_.peek().line};
            branch.value = std::move(condition);
            end_tag();
            branch.body = body_until({"endif", "elif", "else"});
            statement.body.push_back(std::move(branch));
        };
        do {
            add_branch(input_.expression_list());
        } while (input_.accept("elif"));
        if (input_.accept("else")) add_branch({.value = true});
        input_.expect("endif");
    }

    void read_for(Statement& statement) {
        statement.type = Type::For;
        statement.target = input_.target();
        input_.expect("in");
        statement.value = input_.expression_list(false);
        if (input_.accept("if")) statement.condition = input_.expression();
        statement.is_recursive = input_.accept("recursive");
        end_tag();
        const bool was_in_loop = std::exchange(in_loop_, true);
        const int earlier_mentions = input_.loop_mentions();
        statement.body = body_until({"endfor", "else"});
        statement.names_loop = input_.loop_mentions() > earlier_mentions;
        in_loop_ = was_in_loop;
        if (input_.accept("else")) {
            statement.otherwise = body_closed_by("endfor");
        } else {
            input_.expect("endfor");
        }
    }

    void read_set(Statement& statement) {
        statement.type = Type::Set;
        statement.target = input_.target();
        if (input_.accept("=")) {
            statement.value = input_.expression_list();
            return;
        }
        statement.value.type = Expression::Type::Captured;
        if (input_.accept("|")) statement.value = input_.filters(statement.value);
        statement.body = captured_body("endset");
    }

    /// A block that starts by assigning all its values at once.
    void read_with(Statement& statement) {
        Statement assignment{.type = Type::Set,
                             .line = statement.line,
                             .target = {.type = Expression::Type::Tuple},
                             .value = {.type = Expression::Type::Tuple}};
        while (input_.peek().type != Lexeme::Type::TagEnd) {
            assignment.target.operands.push_back(input_.target());
            input_.expect("=");
            assignment.value.operands.push_back(input_.expression());
            input_.accept(",");
        }
        statement.type = Type::Block;
        statement.body = body_closed_by("endwith");
        statement.body.insert(statement.body.begin(), std::move(assignment));
    }

    /// A block that defines the macro "caller" and passes it to the call.
    void read_call(Statement& statement) {
        Statement caller{.line = statement.line};
        read_macro(caller, "caller");
        Statement output{.line = statement.line, .value = input_.expression()};
        if (output.value.type != Expression::Type::Call) throw Error("expected a call");
        output.value.operands.push_back(
            {.type = Expression::Type::Named, .name = "caller", .operands = {caller.target}});
        caller.body = captured_body("endcall");
        statement.type = Type::Block;
        statement.body.push_back(std::move(caller));
        statement.body.push_back(std::move(output));
    }

    void read_macro(Statement& statement, const std::string& name) {
        statement.type = Type::Macro;
        statement.target = {.type = Expression::Type::Variable, .name = name};
        statement.value.type = Expression::Type::Tuple;
        if (!input_.accept("(")) return;
        while (!input_.accept(")")) {
            Expression parameter{.type = Expression::Type::Named,
                                 .name = input_.expect(Lexeme::Type::Name, "a parameter")};
            parameter.operands.push_back(input_.accept("=") ? input_.expression() : Expression());
            statement.value.operands.push_back(std::move(parameter));
            if (!input_.sees(")")) input_.expect(",");
        }
    }

    /// A body whose output is captured, so that it cannot leave a loop around it.
    Body captured_body(std::string_view closing_word) {
        const bool was_in_loop = std::exchange(in_loop_, false);
        Body body = body_closed_by(closing_word);
        in_loop_ = was_in_loop;
        return body;
    }

    ExpressionParser input_;
    int depth_ = 0;
    bool in_loop_ = false;
};

}  // namespace

Body parse(std::string_view source) {
    return StatementParser(source).run();
}

}  // namespace spillway::text::jinja
