// Runs an operation on the GPU and in the CPU's reference code, and compares the two.
#pragma once

#include <QFloat16>

#include <deque>

#include "device/cpu_device.h"
#include "half_operand.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/random_weights.h"

namespace spillway::testing {

using Floats = std::vector<float>;

/// Weights and activations each carry F16's rounding of 2^-11, and the result may too.
inline constexpr double f16_tolerance = 2e-3;

/// Numbers that F16 holds exactly, so that both devices get the same input.
inline Floats random_floats(size_t count, std::mt19937& random, float spread = 1) {
    Floats values(count);
    std::normal_distribution<float> normal(0, spread);
    for (float& value : values) value = qfloat16(normal(random));
    return values;
}

/// A device, with the means to put a test's data on it and to fetch results.
class Rig {
public:
    explicit Rig(Device& device) : device_(device) {}

    Device* operator->() { return &device_; }
    Device& device() { return device_; }

    template <class Element>
    Element* put(std::span<const Element> values) {
        buffers_.push_back(device_.allocate(std::max<size_t>(values.size_bytes(), 1)));
        device_.compute().copy(buffers_.back().data(), values.data(), values.size_bytes());
        device_.compute().finish();
        return buffers_.back().as<Element>();
    }

    WeightMatrix put(const RandomWeights& weights) {
        WeightMatrix matrix = weights.view();
        matrix.data = put<uint8_t>({matrix.data, matrix.rows * matrix.row_bytes});
        return matrix;
    }

    Activations activations(const Floats& values, int tokens) {
        return {put<float>(values), tokens, static_cast<int>(values.size()) / tokens};
    }

    /// The padding is not zero, since kernels may count only on its being finite.
    Operand operand(const Floats& values, int tokens) {
        const size_t width = values.size() / tokens;
        const size_t stride = padded_width(static_cast<int>(width));
        Floats padded(tokens * stride, 7);
        for (size_t i = 0; i < values.size(); ++i)
            padded[i / width * stride + i % width] = values[i];
        void* data = uses_halves() ? static_cast<void*>(put<qfloat16>(
                                         std::vector<qfloat16>(padded.begin(), padded.end())))
                                   : put<float>(padded);
        return {data, tokens, static_cast<int>(width)};
    }

    Floats get(const Activations& from) {
        return fetch<float>(from.data, static_cast<size_t>(from.tokens) * from.width);
    }

    Floats get(const Operand& from) {
        const size_t width = from.width;
        const size_t stride = padded_width(from.width);
        Floats padded(from.tokens * stride);
        if (uses_halves()) {
            unpack_octets(fetch<uint16_t>(from.data, padded.size()).data(), padded.size(),
                          padded.data());
        } else {
            padded = fetch<float>(from.data, padded.size());
        }
        Floats values(from.tokens * width);
        for (size_t i = 0; i < values.size(); ++i)
            values[i] = padded[i / width * stride + i % width];
        return values;
    }

private:
    [[nodiscard]] bool uses_halves() const { return device_.traits().operand_element_bytes == 2; }

    template <class Element>
    std::vector<Element> fetch(const void* data, size_t count) {
        std::vector<Element> values(count);
        device_.compute().copy(values.data(), data, count * sizeof(Element));
        device_.compute().finish();
        return values;
    }

    Device& device_;
    std::deque<Buffer> buffers_;
};

inline Floats poison(int tokens, int width) {
    return Floats(static_cast<size_t>(tokens) * width, NAN);
}

struct DevicePair {
    /// Runs `work` on both devices.
    double error_of(const std::function<Floats(Rig&)>& work) const {
        Rig fast(*gpu);
        Rig reference(*cpu);
        return relative_error(work(fast), work(reference));
    }

    std::unique_ptr<Device> gpu = make_cuda_device();
    std::unique_ptr<Device> cpu =
        make_cpu_device({.instruction_set = cpu::InstructionSet::Reference});
};

/// Without a GPU, all of its tests are skipped.
class CudaTest : public QObject {
    Q_OBJECT

protected:
    std::optional<DevicePair> devices_;
    std::mt19937 random_{1};

private Q_SLOTS:
    void initTestCase() {
        SPILLWAY_REQUIRE_GPU();
        devices_.emplace();
    }
};

}  // namespace spillway::testing
