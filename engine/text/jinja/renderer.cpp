#include "text/jinja/renderer.h"

#include <algorithm>

#include "text/jinja/builtins.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/lexer.h"
#include "text/jinja/printing.h"

namespace spillway::text::jinja {
namespace {

using ScopePointer = std::shared_ptr<Scope>;

ScopePointer inside(std::shared_ptr<const Scope> parent) {
    return std::make_shared<Scope>(Scope{.parent = std::move(parent)});
}

/// Functions hold their scope weakly, as the scope holds them.
ScopePointer reopen(const std::weak_ptr<Scope>& scope) {
    if (scope.expired()) throw Error("a macro is called after its block has ended");
    return inside(scope.lock());
}

Dict loop_fields(const Items& items, int64_t index, int64_t depth) {
    const int64_t length = std::ssize(items);
    Dict loop;
    loop.set("index", index + 1);
    loop.set("index0", index);
    loop.set("first", index == 0);
    loop.set("last", index == length - 1);
    loop.set("length", length);
    loop.set("revindex", length - index);
    loop.set("revindex0", length - index - 1);
    loop.set("depth", depth + 1);
    loop.set("depth0", depth);
    if (index > 0) loop.set("previtem", items[index - 1]);
    if (index + 1 < length) loop.set("nextitem", items[index + 1]);
    loop.set("cycle", Value::from_function([index](const Arguments& choices) {
                 return choices.get(index % std::max<size_t>(choices.positional.size(), 1), "");
             }));
    return loop;
}

class Renderer {
public:
    MarkedText run(const Body& program, const Dict& variables) {
        for (const auto& [name, value] : variables.entries()) budget_.allow_for(value);
        const ScopePointer scope = inside(nullptr);
        for (const Dict& source : {global_functions(namespaces_, budget_), variables}) {
            for (const auto& [name, value] : source.entries()) {
                scope->variables[name.text().bytes()] = value;
            }
        }
        return capture(program, scope);
    }

private:
    using Type = Statement::Type;
    enum class Flow { Onward, Break, Continue };

    MarkedText capture(const Body& body, const ScopePointer& scope) {
        MarkedText out;
        run_body(body, scope, out);
        return out;
    }

    Flow run_body(const Body& body, const ScopePointer& scope, MarkedText& out) {
        for (const Statement& statement : body) {
            try {
                const Descent descent(depth_);
                budget_.spend_steps(1);
                const Flow flow = run_statement(statement, scope, out);
                if (flow != Flow::Onward) return flow;
            } catch (const LocatedError&) {
                throw;
            } catch (const Error& error) {
                throw LocatedError(statement.line, error.what());
            }
        }
        return Flow::Onward;
    }

    Flow run_statement(const Statement& statement, const ScopePointer& scope, MarkedText& out) {
        switch (statement.type) {
            case Type::Output:
                out.append(budget_.spend_on_making(to_text(value_of(statement, scope))).text());
                break;
            case Type::Set:
                assign(statement.target, value_of(statement, scope), *scope);
                break;
            case Type::If:
                for (const Statement& branch : statement.body) {
                    if (holds(branch.value, *scope)) return run_body(branch.body, scope, out);
                }
                break;
            case Type::For:
                return run_loop(statement, evaluator_.evaluate(statement.value, *scope), 0, scope,
                                out);
            case Type::Macro:
                assign(statement.target, make_macro(statement, scope), *scope);
                break;
            case Type::Branch:
            case Type::Block:
                return run_body(statement.body, inside(scope), out);
            case Type::Break:
                return Flow::Break;
            case Type::Continue:
                return Flow::Continue;
        }
        return Flow::Onward;
    }

    bool holds(const Expression& condition, const Scope& scope) {
        return evaluator_.evaluate(condition, scope).truth();
    }

    Value value_of(const Statement& statement, const ScopePointer& scope) {
        const Expression* source = &statement.value;
        while (source->type == Expression::Type::Filter) source = source->operands.data();
        if (source->type != Expression::Type::Captured) {
            return evaluator_.evaluate(statement.value, *scope);
        }
        const ScopePointer inner = inside(scope);
        const Value captured = capture(statement.body, inner);
        inner->variables[captured_name] = captured;
        return evaluator_.evaluate(statement.value, *inner);
    }

    void assign(const Expression& target, const Value& value, Scope& scope) {
        budget_.spend_steps(1 + target.name.size() / 32);
        if (target.type == Expression::Type::Variable) {
            scope.variables[target.name] = value;
        } else if (target.type == Expression::Type::Attribute) {
            evaluator_.evaluate(target.operands[0], scope).fields().set(target.value, value);
        } else if (target.type == Expression::Type::Tuple) {
            const Items parts = value.elements();
            if (parts.size() != target.operands.size()) {
                throw Error("cannot unpack " + std::to_string(parts.size()) + " values into " +
                            std::to_string(target.operands.size()));
            }
            for (size_t i = 0; i < parts.size(); ++i) assign(target.operands[i], parts[i], scope);
        } else {
            throw Error("only a variable or a namespace's field can be set");
        }
    }

    Flow run_loop(const Statement& loop, const Value& sequence, int64_t depth,
                  const ScopePointer& scope, MarkedText& out) {
        Items items = sequence.is(Kind::List)
                          ? sequence.items()
                          : budget_.spend_on_making(sequence.elements()).items();
        budget_.spend_steps(items.size());
        if (loop.condition.type != Expression::Type::Literal || !loop.condition.value.truth()) {
            std::erase_if(items, [&](const Value& item) {
                Scope trial{.parent = scope};
                assign(loop.target, item, trial);
                return !holds(loop.condition, trial);
            });
        }
        if (items.empty()) return run_body(loop.otherwise, inside(scope), out);

        for (int64_t index = 0; index < std::ssize(items); ++index) {
            const ScopePointer turn = inside(scope);
            if (loop.names_loop) {
                Dict fields = loop_fields(items, index, depth);
                if (loop.is_recursive)
                    fields.set(recursion_name, make_recursion(loop, depth + 1, scope));
                turn->variables["loop"] = budget_.spend_on_making(std::move(fields));
            }
            assign(loop.target, items[index], *turn);
            if (run_body(loop.body, turn, out) == Flow::Break) break;
        }
        return Flow::Onward;
    }

    Value make_recursion(const Statement& loop, int64_t depth, const std::weak_ptr<Scope>& scope) {
        return Value::from_function([this, &loop, depth, scope](const Arguments& arguments) {
            MarkedText out;
            run_loop(loop, arguments.get(0, ""), depth, reopen(scope), out);
            return out;
        });
    }

    Value make_macro(const Statement& macro, const std::weak_ptr<Scope>& scope) {
        return Value::from_function([this, &macro, scope](const Arguments& arguments) {
            const ScopePointer local = reopen(scope);
            bind(macro.value.operands, arguments, *local);
            return capture(macro.body, local);
        });
    }

    /// Arguments beyond the parameters go to `varargs` and `kwargs`.
    void bind(const std::vector<Expression>& parameters, const Arguments& arguments, Scope& scope) {
        budget_.spend_steps(8 + parameters.size());
        Items varargs;
        for (size_t i = 0; i < arguments.positional.size(); ++i) {
            if (i >= parameters.size()) {
                varargs.push_back(arguments.positional[i]);
            } else {
                scope.variables[parameters[i].name] = arguments.positional[i];
            }
        }
        for (const Expression& parameter : parameters) {
            if (scope.variables.contains(parameter.name)) continue;
            const Value* named = arguments.named.find_name(parameter.name);
            scope.variables[parameter.name] =
                named != nullptr ? *named : evaluator_.evaluate(parameter, scope);
        }
        Dict kwargs;
        for (const auto& [key, value] : arguments.named.entries()) {
            const std::string& name = key.text().bytes();
            if (name == "caller") scope.variables[name] = value;
            if (!scope.variables.contains(name)) kwargs.set(key, value);
        }
        scope.variables.try_emplace("varargs", std::move(varargs), true);
        scope.variables.try_emplace("kwargs", std::move(kwargs));
    }

    Budget budget_;
    int depth_ = 0;
    Evaluator evaluator_{budget_, depth_};
    std::deque<Dict> namespaces_;
};

}  // namespace

MarkedText render(const Body& program, const Dict& variables) {
    return Renderer().run(program, variables);
}

}  // namespace spillway::text::jinja
