// A parsed template.
#pragma once

#include "text/jinja/value.h"

namespace spillway::text::jinja {

struct Expression {
    enum class Type {
        Literal,      ///< `value`
        Variable,     ///< `name`
        List,         ///< Operands: the items.
        Tuple,        ///< The items.
        Dict,         ///< A key, its value, the next key...
        Attribute,    ///< The object. `name` and `value` hold the attribute's name.
        Subscript,    ///< The container, the key.
        Slice,        ///< The sequence, start, stop, step.
        Call,         ///< The function, then arguments: plain, Named or Spread.
        Filter,       ///< The subject, then arguments, for the filter `name`.
        Predicate,    ///< The subject, then arguments, for the test `name`.
        Named,        ///< The value of the argument `name`.
        Spread,       ///< What follows the * or ** in `name`.
        Not,          ///< One operand.
        And,          ///< Left, right.
        Or,           ///< Left, right.
        Arithmetic,   ///< Left, right, for the operator `name`.
        Comparison,   ///< The first operand, then each later one, Named by its operator.
        Conditional,  ///< The condition, the value if it holds, the value if not.
        Captured,     ///< What the body of the enclosing statement printed.
    };

    Type type = Type::Literal;
    std::string name;
    Value value;
    std::vector<Expression> operands;
    int depth = 0;  ///< Of the tree below it.
};

struct Statement;
using Body = std::vector<Statement>;

struct Statement {
    enum class Type {
        Output,  ///< Prints `value`, which may use what `body` captures.
        Set,     ///< Assigns `value`, which may use what `body` captures, to `target`.
        If,      ///< Runs the first Branch in `body` whose `value` holds.
        Branch,
        For,  ///< `body` for each `target` in `value` that meets `condition`, or else `otherwise`.
        Macro,  ///< Defines `target`. `value` is a tuple of Named parameters with their defaults.
        Block,  ///< Runs `body` in a scope of its own.
        Break,
        Continue,
    };

    Type type = Type::Output;
    int line = 0;
    Expression target;
    Expression value;
    Expression condition{.value = true};
    Body body;
    Body otherwise;
    bool is_recursive = false;
    bool names_loop = false;  ///< If not, a For need not make the variable `loop`.
};

}  // namespace spillway::text::jinja
