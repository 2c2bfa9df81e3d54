#pragma once

#include <random>

#include "gguf/writer.h"

namespace spillway::testing {

/// Adds tensors to a file. Their values depend on the seed and on the order of adding.
class RandomTensors {
public:
    /// Matrices take the types in turn.
    RandomTensors(gguf::Writer& writer, std::vector<quant::WeightType> matrix_types, uint32_t seed)
        : writer_(writer), matrix_types_(std::move(matrix_types)), seeds_(seed) {}

    /// Adds `name`.weight. A product's outputs have `gain` times the spread of its inputs; the
    /// quiet rows at the start have far less.
    void matrix(const std::string& name, size_t columns, size_t rows, float gain = 1,
                size_t quiet_rows = 0);
    /// So many matrices in one tensor.
    void experts(const std::string& name, int columns, int rows, int count);
    /// F32, uniform with this mean and standard deviation.
    void floats(const std::string& name, const std::vector<int64_t>& shape, float mean,
                float spread);
    void norm(const std::string& name, int width, float mean = 1) {
        floats(name + ".weight", {width}, mean, mean / 5);
    }

private:
    quant::WeightType next_type() { return matrix_types_[matrices_++ % matrix_types_.size()]; }

    gguf::Writer& writer_;
    std::vector<quant::WeightType> matrix_types_;
    size_t matrices_ = 0;
    std::mt19937 seeds_;
};

}  // namespace spillway::testing
