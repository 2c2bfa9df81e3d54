// Facts of the GGUF format that the reader and the writer share.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace spillway::gguf {

static_assert(std::endian::native == std::endian::little, "Values are copied as they lie");

inline constexpr std::string_view magic = "GGUF";
inline constexpr uint32_t newest_version = 3;
inline constexpr uint32_t default_alignment = 32;

enum class ValueType : uint32_t {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F32,
    Bool,
    String,
    Array,
    U64,
    I64,
    F64
};

constexpr uint64_t align_up(uint64_t offset, uint64_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace spillway::gguf
