#pragma once

#include "text/jinja/budget.h"
#include "text/jinja/syntax.h"

namespace spillway::text::jinja {

/// The variables of a template, a macro or one turn of a loop.
struct Scope {
    std::shared_ptr<const Scope> parent;
    std::map<std::string, Value, std::less<>> variables;
};

/// Names that no template can spell: the variable that a Captured expression reads, and the entry
/// of `loop` that runs a recursive loop again.
inline constexpr const char* captured_name = "(captured)";
inline constexpr const char* recursion_name = "(call)";

class Evaluator {
public:
    /// `depth` counts recursion, together with the statements that run between expressions.
    Evaluator(Budget& budget, int& depth) : budget_(budget), depth_(depth) {}

    Value evaluate(const Expression& expression, const Scope& scope);

private:
    Value look_up(const char* name, const Scope& scope);
    Value build(const Expression& container, const Scope& scope);
    Value pick(const Expression& access, const Scope& scope);
    Value call(const Expression& call, const Scope& scope);
    Value calculate(const Expression& operation, const Scope& scope);
    bool compare(const Expression& chain, const Scope& scope);
    Arguments arguments(const Expression& call, const Scope& scope);

    Budget& budget_;
    int& depth_;
};

}  // namespace spillway::text::jinja
