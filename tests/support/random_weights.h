#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "quant/dequantize.h"
#include "views.h"

namespace spillway::testing {

/// A matrix of any format whose every bit is random, but whose weights come near `limit` and stay
/// below it.
class RandomWeights {
public:
    RandomWeights(quant::WeightType type, int rows, int columns, std::mt19937& random,
                  float limit = 1)
        : shape_{nullptr, type, rows, columns, quant::format_info(type)->bytes(columns)} {
        constexpr size_t different_blocks = 61;
        std::vector<std::vector<uint8_t>> blocks(different_blocks);
        for (auto& block : blocks) block = random_block(type, random, limit);
        while (bytes_.size() < rows * shape_.row_bytes) {
            const auto& block = blocks[random() % blocks.size()];
            bytes_.insert(bytes_.end(), block.begin(), block.end());
        }
    }

    [[nodiscard]] WeightMatrix view() const {
        WeightMatrix matrix = shape_;
        matrix.data = bytes_.data();
        return matrix;
    }

private:
    static std::vector<uint8_t> random_block(quant::WeightType type, std::mt19937& random,
                                             float limit) {
        const quant::FormatInfo format = *quant::format_info(type);
        std::vector<uint8_t> block(format.block_bytes);
        std::vector<float> weights(format.block_weights);
        while (true) {
            for (uint8_t& byte : block) byte = static_cast<uint8_t>(random());
            quant::dequantize(type, block.data(), weights);
            const auto is_modest = [=](float weight) { return std::fabs(weight) < limit; };
            const auto counts = [=](float weight) { return std::fabs(weight) > 0.05F * limit; };
            if (std::all_of(weights.begin(), weights.end(), is_modest) &&
                std::any_of(weights.begin(), weights.end(), counts)) {
                return block;
            }
        }
    }

    WeightMatrix shape_;
    std::vector<uint8_t> bytes_;
};

}  // namespace spillway::testing
