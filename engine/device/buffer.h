#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

namespace spillway {

constexpr uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

/// Owns a stretch of host or device memory.
class Buffer {
public:
    using Release = std::function<void(uint8_t*)>;

    Buffer() = default;
    Buffer(uint8_t* data, size_t bytes, Release release)
        : data_(data, std::move(release)), bytes_(bytes) {}

    [[nodiscard]] uint8_t* data() const { return data_.get(); }
    [[nodiscard]] size_t bytes() const { return data_ ? bytes_ : 0; }
    explicit operator bool() const { return data_ != nullptr; }

    template <class Element>
    [[nodiscard]] Element* as(size_t offset_bytes = 0) const {
        return reinterpret_cast<Element*>(data_.get() + offset_bytes);
    }

private:
    std::unique_ptr<uint8_t, Release> data_;
    size_t bytes_ = 0;
};

/// Zeroed, page-aligned host memory, in huge pages where the kernel has them. Fit for direct
/// reads, and given back to the system when released. Throws Error if there is none.
Buffer allocate_pages(size_t bytes);

}  // namespace spillway
