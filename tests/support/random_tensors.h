#pragma once

#include <random>

#include "gguf/writer.h"

namespace spillway::testing {

/// Adds tensors to a file. Their values depend on the seed and on the order of adding.
class RandomTensors {
public:
    RandomTensors(gguf::Writer& writer, quant::WeightType matrix_type, uint32_t seed)
        : writer_(writer), matrix_type_(matrix_type), seeds_(seed) {}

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
    gguf::Writer& writer_;
    quant::WeightType matrix_type_;
    std::mt19937 seeds_;
};

}  // namespace spillway::testing
