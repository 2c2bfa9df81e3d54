// Speculation, which must change no reply.
#include <QTest>

#include <fstream>
#include <utility>

#include "decode/draft/lookup_drafter.h"
#include "decode/draft/model_drafter.h"
#include "decode_fixture.h"
#include "runtime/session.h"
#include "spillway/tools.h"
#include "support/compare.h"
#include "support/devices.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

/// The size that a sizer settles on for a chain of likely guesses, given the time of a pass. It is
/// told at first that every size takes a second.
int settled_size(float step_chance, const std::function<double(int)>& seconds_for) {
    TreeSizer sizer(0, PassTimes([](int) { return PassCost{Seconds(1)}; }), 1);
    int size = 0;
    for (int pass = 0; pass < 300; ++pass) {
        TrackRecord record;
        DraftTree tree(0, 64);
        for (int node = 0; tree.may_grow(node);) node = tree.offer(node, 1, step_chance, record);
        size = static_cast<int>(sizer.settle(tree, 512, {}).size());
        const double tokens = (1 - std::pow(step_chance, size)) / (1 - step_chance);
        sizer.record(size, {}, Seconds(seconds_for(size)), static_cast<int>(std::lround(tokens)));
    }
    return size;
}

}  // namespace

class SpeculationTest : public DecodeFixture {
    Q_OBJECT

    /// Two turns for each kind of sampling, on one engine.
    static std::vector<std::vector<Token>> chats(const LoadOptions& load, int* passes = nullptr) {
        EngineClient engine;
        engine.load(load);
        std::vector<std::vector<Token>> replies;
        for (const Sampling& sampling : {greedy, sampled, penalized, repetitive}) {
            Request request = ask(sampling, 24);
            for (int turn = 0; turn < 2; ++turn) {
                const EngineClient::Reply answer = engine.generate(request);
                request.messages.push_back({"assistant", answer.text});
                request.messages.push_back({"user", answer.text});
                replies.push_back(answer.stats.tokens);
                if (passes != nullptr) *passes += answer.stats.passes;
            }
        }
        return replies;
    }

private Q_SLOTS:
    void no_drafter_changes_a_token() {
        int plain_passes = 0;
        const auto expected = chats(options(), &plain_passes);
        QCOMPARE(plain_passes, 8 * 24);
        for (const Speculation& speculation : {Speculation{.draft_model = draft_, .nodes = 16},
                                               {DraftChoice::Lookup, {}, 8},
                                               {DraftChoice::Self, {}, 12}}) {
            int passes = 0;
            QCOMPARE(chats(options(speculation), &passes), expected);
            QVERIFY(passes < plain_passes);
        }
    }

    void auto_guesses_from_the_first_reply_where_the_link_is_slow() {
        const ReplyStats plain = reply(options(), ask(repetitive)).stats;
        for (const std::filesystem::path& draft : {draft_, std::filesystem::path()}) {
            Session session(options({.draft_model = draft}));
            session.load();
            session.planner()->change_costs([](CostModel& costs) { costs.speeds().upload = 1e3; });
            session.share_costs();
            const ReplyStats stats = write_reply(session, ask(repetitive));
            QCOMPARE(stats.tokens, plain.tokens);
            QVERIFY2(stats.passes < plain.passes * 3 / 4, std::to_string(stats.passes).c_str());
        }
    }

    void passes_that_verify_correct_the_prediction() {
        Session session(options({.draft_model = draft_, .nodes = 4}));
        session.load();
        session.planner()->change_costs([](CostModel& costs) { costs.speeds().upload = 1e3; });
        const double wrong = session.placement().reply_tokens_per_s;
        write_reply(session, ask(sampled, 80));
        QVERIFY(session.placement().reply_tokens_per_s > 100 * wrong);
    }

    void at_default_settings_each_token_is_the_best_or_nearly_data() { add_device_rows(); }
    void at_default_settings_each_token_is_the_best_or_nearly() {
        SPILLWAY_FETCH_DEVICE();
        for (const std::filesystem::path& draft : {draft_, std::filesystem::path()}) {
            Session session({.model = model_,
                             .device = device,
                             .resident_layers = 2,
                             .speculation = {.draft_model = draft}});
            session.load();
            const ReplyStats stats = write_reply(session, ask(greedy));
            std::vector<Token> text;
            for (const Node& node : session.context().sequence().nodes().first(stats.prompt_tokens))
                text.push_back(node.token);
            text.insert(text.end(), stats.tokens.begin(), stats.tokens.end());

            size_t next = 1;
            compute_logits(options(), text, [&](std::span<const float> exact) {
                if (std::cmp_greater_equal(next, stats.prompt_tokens) && next < text.size()) {
                    const auto [least, most] = std::ranges::minmax(exact);
                    QVERIFY(most - exact[text[next]] <= (on_gpu ? 0.02 * (most - least) : 0));
                }
                ++next;
            });
            QCOMPARE(stats.tokens.size(), 40U);
        }
    }

    void no_token_changes_while_a_window_wraps_and_weights_move() {
        const Request request =
            continue_bytes(round_up(20 + max_tree_slots, kv_ring_step) - 20, 48);
        for (const auto& [name, experts] : {std::pair{"gemma3", 0}, {"gpt-oss", 4}}) {
            LoadOptions load = options();
            load.model = write("windowed.gguf", {.width = 64,
                                                 .ffn = 64,
                                                 .heads = 2,
                                                 .head_size = 16,
                                                 .context = 2048,
                                                 .architecture = name,
                                                 .experts = experts});
            const ReplyStats expected = reply(load, request).stats;
            for (const std::filesystem::path& draft : {load.model, std::filesystem::path()}) {
                load.speculation = {.draft_model = draft, .nodes = 24};
                Session session(load);
                session.load();
                int pass = 0;
                const ReplyStats stats =
                    write_reply(session, request, [&] { session.place(++pass % 5); });
                QCOMPARE(stats.tokens, expected.tokens);
                QVERIFY(stats.passes < expected.passes);
            }
        }
    }

    void a_damaged_draft_is_named_as_the_cause() {
        const std::filesystem::path damaged =
            write("damaged.gguf", {.layers = 1, .type = quant::F32::type});
        const uint64_t offset = gguf::File(damaged).find_tensor("output_norm.weight")->offset;
        std::fstream(damaged).seekp(static_cast<std::streamoff>(offset))
            << "\xff\xff\xff\x7f";  // NaN
        LoadOptions load = options({.draft_model = damaged, .nodes = 8});
        Session session(load);
        session.load();
        SPILLWAY_VERIFY_MENTIONS(error_message([&] { write_reply(session, ask(greedy)); }),
                                 "draft model");
    }

    void a_draft_that_shares_the_noise_foresees_sampled_tokens_data() { add_device_rows(); }
    void a_draft_that_shares_the_noise_foresees_sampled_tokens() {
        SPILLWAY_FETCH_DEVICE();
        const Request request = ask({.temperature = 1.5F, .top_p = 1, .min_p = 0, .seed = 2});
        const ReplyStats stats =
            reply(options({.draft_model = model_, .nodes = 100}, device), request).stats;
        QCOMPARE(stats.tokens, reply(options({DraftChoice::Off}, device), request).stats.tokens);
        QVERIFY2(stats.tokens_per_pass > 4, std::to_string(stats.tokens_per_pass).c_str());
        QVERIFY(!stats.is_lossy());
    }

    void every_limit_holds_within_an_accepted_path() {
        const EngineClient::Reply whole = reply(options(), ask(sampled));
        EngineClient engine;
        engine.load(well_drafted());
        for (const int limit : {1, 2, 3, 7}) {
            const ReplyStats stats = engine.generate(ask(sampled, limit)).stats;
            QCOMPARE(stats.stop_reason, StopReason::TokenLimit);
            QCOMPARE(stats.tokens,
                     std::vector(whole.stats.tokens.begin(), whole.stats.tokens.begin() + limit));
        }
        for (const size_t at : {20, 27, 34, 41}) {
            Request request = ask(sampled);
            request.stop_strings = {whole.text.substr(at, 9)};
            const EngineClient::Reply cut = engine.generate(request);
            QCOMPARE(cut.stats.stop_reason, StopReason::StopString);
            QCOMPARE(cut.text, whole.text.substr(0, whole.text.find(request.stop_strings[0])));
        }

        LoadOptions narrow = well_drafted();
        narrow.context_tokens = whole.stats.prompt_tokens + 18;
        const ReplyStats full = reply(narrow, ask(sampled)).stats;
        QCOMPARE(full.stop_reason, StopReason::ContextFull);
        QCOMPARE(full.tokens,
                 std::vector(whole.stats.tokens.begin(), whole.stats.tokens.begin() + 19));
    }

    void the_end_of_a_turn_ends_an_accepted_path() {
        const std::vector<Token> whole = reply(options(), ask(sampled)).stats.tokens;
        gguf::Writer model = random_model({.layers = 6, .tied_output = true});
        model.set("tokenizer.ggml.eos_token_id", static_cast<uint32_t>(whole[9]));
        LoadOptions load = well_drafted();
        load.model = folder_.filePath("ending.gguf").toStdString();
        model.write(load.model);
        const ReplyStats stats = reply(load, ask(sampled)).stats;
        QCOMPARE(stats.stop_reason, StopReason::EndOfTurn);
        QCOMPARE(stats.tokens, std::vector(whole.begin(), std::ranges::find(whole, whole[9])));
    }

    void a_stop_ends_an_accepted_path_and_the_next_reply_is_right() {
        const EngineClient::Reply whole = reply(options(), ask(sampled));
        EngineClient engine;
        engine.load(well_drafted());
        engine.observe([&engine, texts = 0](const Event& event) mutable {
            const auto* text = std::get_if<event::Text>(&event);
            if (text != nullptr && ++texts == 3) engine->cancel(text->job);
        });
        const ReplyStats stats = engine.generate(ask(sampled)).stats;
        QCOMPARE(stats.stop_reason, StopReason::Cancelled);
        QCOMPARE(stats.tokens.size(), 3U);
        QCOMPARE(engine.generate(ask(sampled)).text, whole.text);
    }

    void lookup_continues_the_longest_earlier_match() {
        const std::vector<Token> text{1, 2, 3, 4, 5, 9, 3, 8, 1, 2, 3};
        Sampler sampler(greedy);
        const TreeSizer sizer(4, PassTimes({}), 0);
        DraftTree tree(text.back(), 8);
        LookupDrafter lookup;
        lookup.grow(tree, {text, sampler, sizer, 4});
        const std::vector<int> best = tree.best(3);
        QCOMPARE(tree[best[1]].token, 4);
        QCOMPARE(tree[best[2]].token, 5);
        QVERIFY(tree.child(0, 8));
    }

    void trees_are_large_where_passes_are_flat_and_absent_where_they_lose() {
        QCOMPARE(settled_size(0.9F, [](int) { return 1.0; }), 64);
        QCOMPARE(settled_size(0.9F, [](int nodes) { return nodes; }), 1);
        QCOMPARE(settled_size(0.9F, [](int nodes) { return std::max(1.0, nodes / 8.0); }), 8);
    }

    void a_young_tree_is_grown_towards_the_size_beyond_a_step() {
        // With the CPU's share a pass of up to eight tokens takes 0.6 of any larger one.
        const PassTimes staircase([](int nodes) {
            return PassCost{Seconds(nodes <= 8 ? 0.6 : std::max(1.0, nodes / 256.0))};
        });
        QCOMPARE(TreeSizer(0, staircase, 1).aim(1024), 256);
        QCOMPARE(TreeSizer(0, staircase, 1).aim(48), 8);
        QCOMPARE(TreeSizer(0, staircase, 0.1).aim(1024), 8);
    }

    void guesses_that_keep_failing_lose_their_credit() {
        TrackRecord record;
        for (int pass = 0; pass < 100; ++pass) {
            DraftTree tree(0, 1);
            tree.offer(0, 1, 0.8F, record);
            tree.learn(std::array{pass % 10 == 0 ? 1 : 2});
        }
        SPILLWAY_VERIFY_BELOW(std::abs(record.adjust(0.8F) - 0.1), 0.05);
    }

    void a_drafter_profits_from_what_another_has_learnt() {
        Session session(options());
        session.load();
        const std::vector<Token> text{5, 6, 7};
        Sampler sampler(greedy);
        const TreeSizer sizer(2, PassTimes([](int) { return PassCost(); }), 0);
        // It is told that its guess was wrong.
        const auto chance_by_a_new_drafter = [&](DraftExperience& experience) {
            Context& draft = session.context();
            ModelDrafter drafter(draft, draft.vocabulary_size(), "a draft", experience);
            drafter.set_costs(session.planner()->costs(), session.weights().placement());
            DraftTree tree(text.back(), 1);
            drafter.grow(tree, {text, sampler, sizer, 2});
            tree.learn(std::array{Token{-1}});
            return tree[1].chance;
        };
        DraftExperience common;
        DraftExperience own;
        const float first = chance_by_a_new_drafter(common);
        QVERIFY(chance_by_a_new_drafter(common) < first);
        QCOMPARE(chance_by_a_new_drafter(own), first);
    }

    void a_draft_may_differ_in_padding_but_not_in_vocabulary() {
        const std::vector<Token> expected = reply(options(), ask(sampled)).stats.tokens;
        for (const int vocabulary : {480, 544}) {
            const auto padded = write("padded.gguf", {.layers = 1, .vocabulary = vocabulary});
            QCOMPARE(
                reply(options({.draft_model = padded, .nodes = 8}), ask(penalized)).stats.tokens,
                reply(options(), ask(penalized)).stats.tokens);
        }
        const auto larger = write("larger.gguf", {.layers = 1, .vocabulary = 1024});
        SPILLWAY_VERIFY_MENTIONS(error_message([&] { check_draft(model_, larger); }),
                                 "1024 tokens, against the model's 512");

        const gguf::File file(draft_);
        const std::span<const std::string> own = file.metadata().strings("tokenizer.ggml.tokens");
        std::vector<std::string> texts(own.begin(), own.end());
        std::swap(texts[400], texts[401]);
        gguf::Writer other = random_model({.layers = 1});
        other.set("tokenizer.ggml.tokens", texts);
        other.write(larger);
        EngineClient engine;
        engine.load(options());
        SPILLWAY_VERIFY_MENTIONS(
            error_message([&] { engine.load(options({.draft_model = larger})); }),
            "another vocabulary: its token 400");
        QCOMPARE(engine.generate(ask(sampled)).stats.tokens, expected);
    }

    void a_draft_takes_the_place_of_layers_within_the_budget() {
        LoadOptions load = options({.draft_model = write("tiny.gguf", {.layers = 1})});
        load.resident_layers.reset();
        const MemoryBill all = forecast(load).plan.vram;
        load.vram_budget_bytes = all.total_bytes() - 1;
        EngineClient engine;
        const Plan plan = engine.load(load).plan;  // The pool refuses to exceed its budget.
        QVERIFY(plan.layers_evicted_by_draft > 0);
        QCOMPARE(plan.resident_layers + plan.layers_evicted_by_draft, 6);
        QCOMPARE(engine.generate(ask(greedy)).text, reply(options(), ask(greedy)).text);
    }
};

QTEST_GUILESS_MAIN(SpeculationTest)
#include "speculation_test.moc"
