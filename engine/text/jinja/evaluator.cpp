#include "text/jinja/evaluator.h"

#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"

namespace spillway::text::jinja {

Value Evaluator::evaluate(const Expression& expression, const Scope& scope) {
    const Descent descent(depth_);
    budget_.spend_steps(1 + expression.name.size() / 32);
    const auto operand = [&](size_t index) { return evaluate(expression.operands[index], scope); };
    switch (expression.type) {
        using enum Expression::Type;
        case Literal:
            return expression.value;
        case Variable:
            return look_up(expression.name.c_str(), scope);
        case Captured:
            return look_up(captured_name, scope);
        case List:
        case Tuple:
        case Dict:
            return budget_.spend_on_making(build(expression, scope));
        case Attribute:
        case Subscript:
        case Slice:
            return pick(expression, scope);
        case Call:
            return call(expression, scope);
        case Filter:
        case Predicate: {
            const Value subject = operand(0);
            const Arguments given = arguments(expression, scope);
            if (expression.type == Filter)
                return apply_filter(expression.name, subject, given, budget_);
            return apply_predicate(expression.name, subject, given, budget_);
        }
        case Named:
        case Spread:
            return operand(0);
        case Not:
            return !operand(0).truth();
        case And:
        case Or: {
            const Value left = operand(0);
            return left.truth() == (expression.type == Or) ? left : operand(1);
        }
        case Arithmetic:
            return calculate(expression, scope);
        case Comparison:
            return compare(expression, scope);
        case Conditional:
            return operand(operand(0).truth() ? 1 : 2);
    }
    return {};
}

Value Evaluator::look_up(const char* name, const Scope& scope) {
    for (const Scope* level = &scope; level != nullptr; level = level->parent.get()) {
        const auto variable = level->variables.find(std::string_view(name));
        if (variable != level->variables.end()) return variable->second;
        budget_.spend_steps(1);
    }
    return Undefined{name};
}

Value Evaluator::build(const Expression& container, const Scope& scope) {
    Items items;
    for (const Expression& operand : container.operands) items.push_back(evaluate(operand, scope));
    if (container.type != Expression::Type::Dict) {
        return {std::move(items), container.type == Expression::Type::Tuple};
    }
    Dict dict;
    for (size_t i = 0; i < items.size(); i += 2) {
        budget_.spend_bytes(items[i].weight());
        dict.set(items[i], items[i + 1]);
    }
    return dict;
}

Value Evaluator::pick(const Expression& access, const Scope& scope) {
    const auto operand = [&](size_t index) { return evaluate(access.operands[index], scope); };
    const Value subject = operand(0);
    if (access.type == Expression::Type::Attribute) {
        const Value found = subscript(subject, access.value);
        return found.is(Kind::Undefined) ? Undefined{access.name.c_str()} : found;
    }
    const Value key = operand(1);
    budget_.spend_on_reading(key);
    if (subject.is(Kind::String)) budget_.spend_on_reading(subject);
    if (access.type == Expression::Type::Subscript) return subscript(subject, key);
    const Value stop = operand(2);
    return budget_.spend_on_making(slice(subject, key, stop, operand(3)));
}

Value Evaluator::call(const Expression& call, const Scope& scope) {
    const Expression& callee = call.operands[0];
    const bool is_attribute = callee.type == Expression::Type::Attribute;
    const Value subject = evaluate(is_attribute ? callee.operands[0] : callee, scope);
    const Arguments given = arguments(call, scope);
    if (is_attribute) {
        const Value field = subscript(subject, callee.value);
        return field.is(Kind::Function) ? field.function()(given)
                                        : call_method(callee.name, subject, given, budget_);
    }
    const Value function = subject.is(Kind::Dict) ? subscript(subject, recursion_name) : subject;
    return function.function()(given);
}

Value Evaluator::calculate(const Expression& operation, const Scope& scope) {
    const Value left = evaluate(operation.operands[0], scope);
    const Value right = evaluate(operation.operands[1], scope);
    if (operation.name == "%" || operation.name == "*") {
        budget_.spend_on_reading(left);
        budget_.spend_on_reading(right);
    }
    return budget_.spend_on_making(jinja::calculate(operation.name, left, right));
}

bool Evaluator::compare(const Expression& chain, const Scope& scope) {
    Value left = evaluate(chain.operands[0], scope);
    for (const Expression& link : std::span(chain.operands).subspan(1)) {
        Value right = evaluate(link, scope);
        // Only a search goes on past the end of the lighter operand.
        const bool is_search = link.name.ends_with("in");
        const bool left_is_lighter = left.weight() < right.weight();
        budget_.spend_on_reading(left_is_lighter == is_search ? right : left);
        if (!jinja::compare(link.name, left, right)) return false;
        left = std::move(right);
    }
    return true;
}

Arguments Evaluator::arguments(const Expression& call, const Scope& scope) {
    Arguments result;
    for (const Expression& argument : std::span(call.operands).subspan(1)) {
        const Value value = evaluate(argument, scope);
        if (argument.type == Expression::Type::Named) {
            result.named.set(MarkedText(argument.name), value);
        } else if (argument.type != Expression::Type::Spread) {
            result.positional.push_back(value);
        } else if (argument.name == "*") {
            const Value spread = budget_.spend_on_making(value.elements());
            for (const Value& item : spread.items()) result.positional.push_back(item);
        } else {
            budget_.spend_on_reading(value);
            for (const auto& [key, item] : value.dict().entries()) result.named.set(key, item);
        }
    }
    return result;
}

}  // namespace spillway::text::jinja
