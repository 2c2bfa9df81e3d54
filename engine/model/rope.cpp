#include <cmath>

#include "model/architectures.h"
#include "spillway/error.h"

namespace spillway {
namespace {

/// By how much positions are compressed.
double linear_factor(const SpecReader& reader) {
    const std::string type = reader.text("rope.scaling.type").value_or("linear");
    if (type == "none") return 1;
    if (type != "linear")
        throw Error("The rotary scaling \"" + type.substr(0, 32) + "\" is not supported.");
    return reader.positive("rope.scaling.factor", reader.positive("rope.scale_linear", 1));
}

}  // namespace

RopeSpec read_rope(SpecReader& reader, int head_size) {
    const int dimensions = reader.count("rope.dimension_count", head_size, head_size);
    const double base = reader.positive("rope.freq_base", 10000);
    const double factor = linear_factor(reader);
    RopeSpec rope;
    for (int pair = 0; pair < dimensions / 2; ++pair) {
        rope.frequencies.push_back(std::pow(base, -2.0 * pair / dimensions) / factor);
    }
    if (reader.has_tensor("rope_freqs.weight"))
        rope.divisors = reader.vector("rope_freqs.weight", dimensions / 2);
    return rope;
}

}  // namespace spillway
