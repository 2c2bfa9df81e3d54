#include "model/spec_reader.h"

#include <fmt/core.h>

#include <cmath>

#include "spillway/error.h"

namespace spillway {
namespace {

std::string shape_text(const std::vector<int64_t>& shape) {
    std::string text;
    for (const int64_t length : shape) text += (text.empty() ? "" : " x ") + std::to_string(length);
    return text;
}

}  // namespace

SpecReader::SpecReader(const gguf::File& file, std::string architecture)
    : file_(file), architecture_(std::move(architecture)) {}

std::optional<int64_t> SpecReader::integer(const std::string& key) const {
    return file_.metadata().integer(architecture_ + "." + key);
}

std::optional<std::string> SpecReader::text(const std::string& key) const {
    return file_.metadata().string(architecture_ + "." + key);
}

int SpecReader::count(const std::string& key, int limit, std::optional<int> fallback) const {
    std::optional<int64_t> value = integer(key);
    if (!value) value = fallback;
    if (!value) throw Error(fmt::format("The model lacks the setting {}.{}.", architecture_, key));
    if (*value < 1 || *value > limit) {
        throw Error(fmt::format("The model's {}.{} is {}; Spillway accepts 1 to {}.", architecture_,
                                key, *value, limit));
    }
    return static_cast<int>(*value);
}

double SpecReader::positive(const std::string& key, double fallback) const {
    const double value = file_.metadata().number(architecture_ + "." + key).value_or(0);
    if (!std::isfinite(value) || value < 0) {
        throw Error(fmt::format("The model's {}.{} is {}, which is not a positive number.",
                                architecture_, key, value));
    }
    return value == 0 ? fallback : value;
}

bool SpecReader::has_tensor(const std::string& name) const {
    return file_.find_tensor(name) != nullptr;
}

const gguf::Tensor& SpecReader::find(const std::string& name) const {
    if (const gguf::Tensor* tensor = file_.find_tensor(name)) return *tensor;
    if (file_.tensors().empty()) throw Error("The file holds a vocabulary but no weights.");
    throw Error(
        fmt::format("The model lacks the tensor {}; it may have been converted wrongly.", name));
}

int SpecReader::rows_of(const std::string& name, int limit) const {
    const std::vector<int64_t>& shape = find(name).shape;
    if (shape.size() < 2 || shape[1] < 1 || shape[1] > limit) {
        throw Error(fmt::format("The tensor {} is not a matrix of 1 to {} rows.", name, limit));
    }
    return static_cast<int>(shape[1]);
}

gguf::Tensor SpecReader::vector(const std::string& name, int length) {
    return take(name, {length});
}

gguf::Tensor SpecReader::matrix(const std::string& name, int rows, int columns) {
    return take(name, {columns, rows});
}

gguf::Tensor SpecReader::take(const std::string& name, const std::vector<int64_t>& shape) {
    gguf::Tensor tensor = find(name);
    while (tensor.shape.size() > shape.size() && tensor.shape.back() == 1) tensor.shape.pop_back();
    if (tensor.shape.size() < shape.size()) tensor.shape.resize(shape.size(), 1);
    if (tensor.shape != shape) {
        throw Error(fmt::format("The tensor {} is {}, but the model's settings call for {}.", name,
                                shape_text(tensor.shape), shape_text(shape)));
    }
    used_.insert(name);
    return tensor;
}

void SpecReader::require_all_tensors_used() const {
    for (const gguf::Tensor& tensor : file_.tensors()) {
        if (used_.contains(tensor.name)) continue;
        throw Error(fmt::format(
            "The model has a tensor, {}, that Spillway's {} architecture has no use for; "
            "this variant is not supported.",
            tensor.name, architecture_));
    }
}

}  // namespace spillway
