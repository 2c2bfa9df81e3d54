// Forecasts and timings of a model.
#include <algorithm>
#include <random>

#include "decode/sampler.h"
#include "device/host_memory.h"
#include "device/stopwatch.h"
#include "io/bandwidth.h"
#include "runtime/session.h"
#include "spillway/tools.h"
#include "tools/route_replay.h"
#include "tools/timeline.h"

namespace spillway {
namespace {

/// What the links can do, for those that a plan uses. The session has not taken its memory yet.
Rates measure_ceilings(const Session& session, const Plan& plan, Seconds disk_time) {
    Device& device = *session.device().device;
    const bool has_vram = session.device().info.has_vram;
    const uint64_t room = (has_vram ? plan.vram : plan.ram).weights_bytes;
    Rates rates;
    rates.compute = measure_memory_rate(device, std::min(uint64_t{1} << 30, room) / 256 * 256);
    if (plan.resident_layers < std::ssize(plan.layers)) {
        const uint64_t host_room = plan.ram.weights_bytes + plan.ram.ring_bytes;
        rates.upload =
            measure_upload_rate(device, std::min({uint64_t{512} << 20, room, host_room}));
    }
    if (plan.disk_bytes > 0) {
        rates.disk =
            measure_disk_rate(device, session.files(),
                              {0, 0, session.model().gguf.shards().front().bytes}, disk_time);
    }
    return rates;
}

class Bench {
public:
    Bench(Session& session, const BenchOptions& options)
        : session_(session),
          options_(options),
          sampler_({.seed = 1}),
          weight_bytes_(weight_layout(session.model().spec).token_bytes()) {}

    /// Reads so many tokens, and samples what follows the last, as a reply would.
    void feed(int count, Phase phase = Phase::Prefill, RouteReplay* routes = nullptr) {
        Context& context = session_.context();
        std::vector<Token> tokens;
        const bool may_sweep =
            count > context.batch_tokens() && phase == Phase::Prefill && routes == nullptr;
        const int most = may_sweep ? context.prompt_tokens() : context.batch_tokens();
        for (int left = count; left > 0; left -= static_cast<int>(tokens.size())) {
            tokens.resize(std::min(left, most));
            for (Token& token : tokens) token = any_token();
            if (routes != nullptr) routes->seek(context.size() - options_.depth_tokens);
            context.extend(tokens, {.phase = phase, .taps = routes});
        }
        if (count > 0) draw(static_cast<int>(tokens.size()) - 1);
    }

    /// Each repeat is `steps` feeds of `tokens`. Those before the clock starts bring the pipeline
    /// to its steady state, and give short passes time to be recorded.
    BenchPhase time(Phase phase, int steps, int tokens) {
        if (steps == 0 || tokens == 0) return {};
        Context& context = session_.context();
        const auto repeat = [&](int count) {
            context.truncate(options_.depth_tokens);
            for (int step = 0; step < count; ++step)
                options_.unrelated ? feed_unrelated(tokens, phase) : feed(tokens, phase);
        };
        repeat(1);
        repeat(1);
        return measure(options_.repeats, [&] {
            repeat(steps);
            return steps * tokens;
        });
    }

    /// A prompt and its reply, once: a repeat would find its experts cached.
    std::pair<BenchPhase, BenchPhase> time_replay(RouteReplay& routes) {
        const auto timed = [&](Phase phase, int steps, int tokens) {
            return measure(tokens > 0 ? steps : 0, [&] {
                feed(tokens, phase, &routes);
                return tokens;
            });
        };
        return {timed(Phase::Prefill, 1, routes.prompt_tokens()),
                timed(Phase::Decode, routes.reply_tokens(), 1)};
    }

    /// Each repeat drafts a tree and checks it, after a new token. Also gives the draft's passes.
    std::pair<BenchPhase, int> time_speculation() {
        std::vector<Token> text(std::max(options_.depth_tokens, 1));
        for (Token& token : text) token = any_token();
        const auto step = [&] {
            text.push_back(any_token());
            return session_.speculate(text, sampler_, INT32_MAX);
        };
        step();
        step();
        const int draft_passes = session_.draft_model_passes();
        BenchPhase phase = measure(options_.repeats, step);
        // The model's own drafting passes through its context too.
        const int own_passes = std::exchange(phase.passes, options_.repeats) - options_.repeats;
        phase.computed_bytes = phase.passes * weight_bytes_;
        return {phase, own_passes + session_.draft_model_passes() - draft_passes};
    }

private:
    Token any_token() {
        return std::uniform_int_distribution(0, session_.model().spec.vocabulary_size - 1)(random_);
    }

    void draw(int row) {
        const std::span<const Candidate> best =
            session_.context().runner().candidates(row, 1, sampler_.candidates_needed().value());
        static_cast<void>(sampler_.draw({best.begin(), best.end()}, 0));
    }

    void feed_unrelated(int count, Phase phase) {
        Context& context = session_.context();
        std::vector<Node> nodes;
        for (int left = count; left > 0; left -= static_cast<int>(nodes.size())) {
            nodes.resize(std::min({left, context.batch_tokens(), max_tree_slots}));
            for (Node& node : nodes) node = {any_token(), options_.depth_tokens - 1};
            context.truncate(options_.depth_tokens);
            context.evaluate(nodes, {phase});
        }
        draw(static_cast<int>(nodes.size()) - 1);
    }

    /// `repeat` returns the tokens that it read.
    BenchPhase measure(int repeats, const std::function<int()>& repeat) {
        const Context& context = session_.context();
        const Traffic& traffic = session_.planner()->traffic();
        const int passes = context.runner().passes();
        const TrafficCount before = traffic.count();
        const Stopwatch watch;
        int tokens = 0;
        for (int i = 0; i < repeats; ++i) tokens += repeat();
        const TrafficCount moved = traffic.count() - before;
        return {.tokens = tokens,
                .passes = context.runner().passes() - passes,
                .time = watch.elapsed(),
                .computed_bytes = (context.runner().passes() - passes) * weight_bytes_,
                .uploaded_bytes = moved.uploaded_bytes,
                .disk_bytes = moved.disk_bytes,
                .assisted_bytes = moved.assisted_bytes,
                .expert_hit_rate = moved.expert_hit_rate()};
    }

    Session& session_;
    const BenchOptions& options_;
    Sampler sampler_;
    uint64_t weight_bytes_;
    std::mt19937 random_{1};
};

}  // namespace

Forecast forecast(const LoadOptions& options) {
    Session session(options);
    LivePlanner& planner = *session.planner();
    if (const Plan plan = planner.plan(options.resident_layers); plan.refusal.empty()) {
        const Rates rates = measure_ceilings(session, plan, Seconds(0.3));
        planner.change_costs([&](CostModel& costs) {
            costs.assume_compute(rates.compute);
            costs.speeds().disk = rates.disk;
        });
        session.measure(plan);
    }
    return {session.model().info, session.device().info, planner.plan(options.resident_layers)};
}

BenchResult benchmark(const LoadOptions& options, const BenchOptions& bench) {
    if (std::min({bench.prompt_tokens, bench.decode_tokens, bench.depth_tokens,
                  bench.repeats - 1}) < 0) {
        throw Error("A benchmark needs token counts of 0 or more, and at least one repeat.");
    }
    LoadOptions sized = options;
    const int64_t needed =
        int64_t{bench.depth_tokens} +
        std::max({bench.prompt_tokens, bench.decode_tokens, 2 * options.speculation.nodes});
    if (options.context_tokens == 0)
        sized.context_tokens = static_cast<int>(std::clamp<int64_t>(needed, 4096, INT32_MAX));

    BenchResult result;
    const Stopwatch opening;
    Timeline timeline;
    Session session = bench.trace.empty()
                          ? Session(sized)
                          : Session(sized, timeline.watch(open_device(sized)),
                                    std::bind_front(&Timeline::watch_disk, &timeline));
    result.load_time = opening.elapsed();
    std::optional<RouteReplay> routes;
    if (!bench.routes.empty()) {
        const ModelSpec& spec = session.model().spec;
        const double used =
            routes.emplace(bench.routes, spec, *session.device().device).used_experts();
        session.planner()->change_costs(
            [&](CostModel& costs) { costs.footprint().active_share = used / spec.experts; });
    }
    const Telemetry before = session.planner()->survey();
    result.ceilings =
        measure_ceilings(session, session.feasible_plan(options.resident_layers), Seconds(4));
    if (!session.device().info.has_vram) result.ceilings.upload = 0;  // There is no such link.

    const Extent sample{0, 0, session.model().gguf.shards().front().bytes / 10};
    const double disk_rate =
        result.ceilings.disk > 0
            ? result.ceilings.disk
            : measure_disk_rate(*session.device().device, session.files(), sample, Seconds(2));
    result.read_time = Seconds(static_cast<double>(session.model().info.file_bytes) / disk_rate);

    const Stopwatch loading;
    session.load();
    Bench runs(session, bench);
    runs.feed(1);
    result.load_time += loading.elapsed();

    session.context().truncate(0);
    runs.feed(bench.depth_tokens);
    if (routes) {
        std::tie(result.prefill, result.decode) = runs.time_replay(*routes);
    } else {
        result.prefill = runs.time(Phase::Prefill, 1, bench.prompt_tokens);
        result.decode = runs.time(Phase::Decode, bench.decode_tokens, 1);
    }

    if (options.speculation.nodes > 0)
        std::tie(result.speculation, result.draft_passes) = runs.time_speculation();

    // Nothing is freed on the device while a model runs, so its use now is its peak. The growth of
    // the card's own figure includes what the driver took for kernels and graphs.
    const Telemetry after = session.planner()->survey();
    const uint64_t growth =
        after.vram_used_bytes - std::min(after.vram_used_bytes, before.vram_used_bytes);
    result.peak_vram_bytes = std::max(after.vram_engine_bytes, before.vram_engine_bytes + growth);
    result.peak_ram_bytes = peak_resident_set_bytes();
    if (!bench.trace.empty()) {
        // In passes of its own, since timing every operation slows them.
        session.context().truncate(0);
        runs.feed(bench.depth_tokens);
        timeline.record(bench.trace, [&] {
            runs.feed(bench.prompt_tokens);
            session.context().truncate(bench.depth_tokens);
            for (int i = 0; i < std::min(bench.decode_tokens, 3); ++i) runs.feed(1, Phase::Decode);
        });
    }
    result.disk_path = session.files().disk_path();
    result.setup = {session.model().info, session.device().info, session.placement()};
    return result;
}

}  // namespace spillway
