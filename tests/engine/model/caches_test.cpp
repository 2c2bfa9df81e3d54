// Windows, latent attention and recurrent state, through trees, edits and stops.
#include "logits_fixture.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

/// What follows a text, reading only as much of it as the context lacks.
Floats logits_after(Context& context, std::span<const Token> text) {
    for (size_t at = context.size(); at + 1 < text.size(); at = context.size())
        context.extend(text.subspan(at, std::min<size_t>(text.size() - 1 - at, 300)));
    return logits_of(context, text.last(1), {1});
}

}  // namespace

class CachesTest : public LogitsFixture {
    Q_OBJECT

    /// Of the logits after `text`, against those of a context that has read nothing else.
    double error_against_fresh(Session& session, std::span<const Token> text,
                               const LoadOptions& options) {
        Session fresh(options);
        fresh.load();
        return relative_error(logits_after(session.context(), text),
                              logits_after(fresh.context(), text));
    }

    /// The same after a tree, in which each token from `trunk` to `end` has a sibling. Infinite if
    /// the path was not kept.
    double error_after_tree(Session& session, int trunk, int end, const LoadOptions& options) {
        Context& context = session.context();
        const std::vector<Token> text = some_tokens(end + 1);
        logits_after(context, std::span(text).first(trunk));
        std::vector<Node> nodes;
        for (int i = trunk; i < end; ++i) {
            const int parent = trunk - 1 + static_cast<int>(nodes.size());
            nodes.insert(nodes.end(), {{(text[i] + 1) % 512, parent}, {text[i], parent}});
        }
        context.evaluate(nodes);
        context.retain(text);
        return context.size() == end ? error_against_fresh(session, text, options) : HUGE_VAL;
    }

    const Samples samples_ = sample_architectures();

private Q_SLOTS:
    void latent_attention_caches_one_vector_and_keeps_a_path_of_a_tree_data() { add_device_rows(); }
    void latent_attention_caches_one_vector_and_keeps_a_path_of_a_tree() {
        SPILLWAY_FETCH_DEVICE();
        random_model(
            {.layers = 2, .ffn = 32, .head_size = 256, .architecture = "deepseek2", .experts = 2})
            .write(path_);
        QCOMPARE(KvCache::bytes(cache_spec(ModelFile(path_).spec), 1000, KvType::F16),
                 2U * 1000 * 576 * 2);
        for (const KvType kv_type : {KvType::F16, KvType::Q8_0}) {
            const LoadOptions load{.model = path_, .device = device, .kv_type = kv_type};
            Session session(load);
            session.load();
            SPILLWAY_VERIFY_BELOW(error_after_tree(session, 10, 40, load), 1e-2);
        }
    }

    void a_ring_gives_the_logits_of_a_cache_that_holds_everything_data() { add_device_rows(); }
    void a_ring_gives_the_logits_of_a_cache_that_holds_everything() {
        SPILLWAY_FETCH_DEVICE();
        // With a window in every layer, and positions that count only relative to each other, the
        // logits follow from the last two windows alone.
        RandomModelOptions options = small_;
        options.architecture = "gemma3";
        gguf::Writer model = random_model(options);
        model.erase("gemma3.attention.sliding_window_pattern");
        model.write(path_);
        const ModelFile file(path_);
        QCOMPARE(KvCache::bytes(cache_spec(file.spec), 100000, KvType::F16),
                 KvCache::bytes(cache_spec(file.spec), 1088, KvType::F16));

        const LoadOptions load{.model = path_, .device = device, .context_tokens = 4096};
        Session session(load);
        Session fresh(load);
        session.load();
        fresh.load();
        const std::vector<Token> all = some_tokens(2190);
        for (const size_t length : {1088, 1095, 2190}) {
            const auto text = std::span(all).first(length);
            fresh.context().truncate(0);
            SPILLWAY_VERIFY_BELOW(relative_error(logits_after(session.context(), text),
                                                 logits_after(fresh.context(), text.last(40))),
                                  5e-3);
        }
    }

    void a_windowed_model_keeps_a_path_of_a_tree_that_wraps_its_ring_data() { add_device_rows(); }
    void a_windowed_model_keeps_a_path_of_a_tree_that_wraps_its_ring() {
        SPILLWAY_FETCH_DEVICE();
        samples_.at("gemma4").write(path_);
        const LoadOptions load{.model = path_, .device = device, .context_tokens = 2048};
        Session session(load);
        session.load();
        // The path is three windows deep.
        SPILLWAY_VERIFY_BELOW(error_after_tree(session, 1060, 1120, load), 5e-3);
    }

    void an_edit_is_right_for_windowed_and_recurrent_layers_data() { add_device_rows(); }
    void an_edit_is_right_for_windowed_and_recurrent_layers() {
        SPILLWAY_FETCH_DEVICE();
        struct Edit {
            int at;
            int kept_with_window;
            int kept_with_recurrence;  ///< Passes start at multiples of 300.
        };
        for (const std::string name : {"gemma3", "qwen35", "nemotron_h", "lfm2moe", "qwen4exp"}) {
            samples_.at(name).write(path_);
            const LoadOptions load{.model = path_, .device = device, .context_tokens = 2048};
            Session session(load);
            session.load();
            std::vector<Token> text = some_tokens(1250);
            logits_after(session.context(), text);
            for (const Edit edit : {Edit{1240, 1240, 1200}, {700, 700, 600}, {100, 0, 0}}) {
                text.resize(edit.at + 5);
                text[edit.at] = 3;
                session.context().retain(text);
                QCOMPARE(session.context().size(),
                         name == "gemma3" ? edit.kept_with_window : edit.kept_with_recurrence);
                SPILLWAY_VERIFY_BELOW(error_against_fresh(session, text, load), 5e-3);
            }
        }
    }

    void recurrent_state_survives_a_cut_a_stopped_pass_and_a_refused_tree() {
        samples_.at("qwen35").write(path_);
        const LoadOptions load{.model = path_, .device = DeviceChoice::Cpu};
        Session session(load);
        session.load();
        Context& context = session.context();
        const std::vector<Token> text = some_tokens(60);
        logits_of(context, text, {20, 30, 1});
        context.truncate(45);
        SPILLWAY_VERIFY_BELOW(error_against_fresh(session, std::span(text).first(50), load), 1e-6);

        std::stop_source stop;
        const Control halfway{stop.get_token(), [&](uint64_t /*layer*/, uint64_t /*layers*/) {
                                  stop.request_stop();
                              }};
        QVERIFY_THROWS_EXCEPTION(
            Interrupted, context.extend(std::span(text).first(1), {Phase::Decode, halfway}));
        SPILLWAY_VERIFY_MENTIONS(error_message([&] {
                                     context.evaluate(std::array{Node{1, 49}, Node{2, 40}});
                                 }),
                                 "at the end of the text");
        QCOMPARE(context.size(), 50);
        SPILLWAY_VERIFY_BELOW(error_against_fresh(session, text, load), 1e-6);
    }
};

QTEST_GUILESS_MAIN(CachesTest)
#include "caches_test.moc"
