#include "tools/route_replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <sstream>

#include "spillway/error.h"

namespace spillway {
namespace {

constexpr std::string_view columns = "turn,phase,step,layer,slot,expert";
constexpr size_t max_tokens = 4096;

/// By phase and step, then by layer.
using Trace = std::map<std::pair<int, int>, std::map<int, std::vector<int32_t>>>;

Trace read_trace(const std::filesystem::path& file, const ModelSpec& spec) {
    std::ifstream in(file);
    if (!in) throw Error(fmt::format("{} cannot be opened.", file.string()));
    Trace trace;
    bool has_header = false;
    int number = 0;
    for (std::string line; std::getline(in, line);) {
        ++number;
        if (!has_header) {
            has_header = line.find(columns) != std::string::npos;
            continue;
        }
        if (line.empty() || line == "\r" || line.starts_with('#')) continue;
        std::ranges::replace(line, ',', ' ');
        std::istringstream row(line);
        std::array<int, 6> fields{};
        for (int& field : fields) row >> field;
        const auto [turn, phase, step, layer, slot, expert] = fields;
        const auto refuse = [&](std::string_view why) {
            throw Error(fmt::format("Line {} of {} {}.", number, file.string(), why));
        };
        if (!row || std::ranges::min(fields) < 0) refuse("does not start with six whole numbers");
        if (turn != 0 || phase > 1) refuse("is of neither the first prompt nor its reply");
        if (layer >= std::ssize(spec.layers) || !spec.layers[layer].mixture ||
            expert >= spec.experts)
            refuse("names an expert that the model lacks");
        std::vector<int32_t>& chosen = trace[{phase, step}][layer];
        if (std::ssize(chosen) == spec.used_experts) refuse("is one expert more than a token uses");
        chosen.push_back(expert);
        if (trace.size() > max_tokens) refuse("is past the limit of 4,096 tokens");
    }
    if (trace.empty())
        throw Error(fmt::format("{} has no rows under the columns {}.", file.string(), columns));
    return trace;
}

}  // namespace

RouteReplay::RouteReplay(const std::filesystem::path& file, const ModelSpec& spec, Device& device)
    : device_(device) {
    const Trace trace = read_trace(file, spec);
    tokens_ = static_cast<int>(trace.size());
    prompt_tokens_ = static_cast<int>(std::distance(trace.begin(), trace.lower_bound({1, 0})));
    const size_t used = spec.used_experts;
    choices_ = device.allocate_mapped(sizeof(int32_t) * spec.layers.size() * tokens_ * used);
    for (int layer = 0; layer < std::ssize(spec.layers); ++layer) {
        if (!spec.layers[layer].mixture) continue;
        int32_t* row = choices_.as<int32_t>() + (layer + size_t{1}) * tokens_ * used;
        // An engine may run its last layer for a prompt's last token alone, which stands in.
        const std::vector<int32_t>* chosen = nullptr;
        for (auto token = trace.rbegin(); token != trace.rend(); ++token) {
            if (token->second.contains(layer)) chosen = &token->second.at(layer);
            if (chosen == nullptr)
                throw Error(fmt::format("{} has no experts for layer {}.", file.string(), layer));
            used_experts_ = std::max(used_experts_, static_cast<int>(chosen->size()));
            row -= used;
            for (size_t i = 0; i < used; ++i) row[i] = (*chosen)[i % chosen->size()];
        }
    }
}

void RouteReplay::after_router(int layer, int tokens, const Routing& routing) {
    const size_t used = routing.used;
    device_.copy_mapped(routing.choices,
                        choices_.as<int32_t>() + (ptrdiff_t{layer} * tokens_ + first_) * used,
                        sizeof(int32_t) * tokens * used);
}

}  // namespace spillway
