// Draft heads: their logits, their caches, and how they are found or refused.
#include <QTest>

#include "decode/draft/block_drafter.h"
#include "engine/decode/drafting_fixture.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/recorded_logits.h"

using namespace spillway;
using namespace spillway::testing;

namespace {

/// The first of `tokens`, by way of an edit and a path of a tree.
void come_by_19_tokens(Context& target, const Tokens& tokens) {
    Tokens edited(tokens.begin(), tokens.begin() + 18);
    edited[10] = 3;
    target.extend(edited);
    target.retain(tokens);
    target.read_rest(std::span(tokens).first(16));
    target.evaluate(
        std::vector<Node>{{tokens[16], 15}, {3, 16}, {tokens[17], 16}, {4, 18}, {tokens[18], 18}},
        {Phase::Verify});
    target.retain(tokens);
}

/// Appends the logits of a few words, each of which every sample head may guess.
void sample_logits(Context& head, int row, Floats& sampled) {
    const Floats logits = row_of(head, row);
    const Tokens& table = head.runner().spec().head.value().guessed_tokens;
    for (Token token = 305; token < 512; token += 34)
        sampled.push_back(
            logits.at(table.empty() ? token : std::ranges::find(table, token) - table.begin()));
}

/// A file with a model's head, and none of its other blocks.
gguf::Writer only_head(gguf::Writer model, int layers) {
    std::erase_if(model.tensors(), [&](const auto& tensor) {
        return tensor.name.starts_with("blk.") && std::stoi(tensor.name.substr(4)) < layers;
    });
    return model;
}

bool has_draft(const LoadOptions& load) {
    const Plan plan = Session(load).planner()->plan({});
    return plan.vram.draft_bytes + plan.ram.draft_bytes > 0;
}

}  // namespace

class DraftHeadsTest : public DraftingFixture {
    Q_OBJECT

private Q_SLOTS:
    void init() { folder_.emplace(); }

    void a_head_gives_the_logits_of_llama_cpp_data() { testing::add_device_rows(); }
    void a_head_gives_the_logits_of_llama_cpp() {
        SPILLWAY_FETCH_DEVICE();
        const auto recorded =
            testing::recorded_logits(QFINDTESTDATA("draft_head_logits.txt").toStdString());
        for (const auto& [name, model] : heads_) {
            Session session({.model = write("model.gguf", model), .device = device});
            session.load();
            const Tokens tokens = some_tokens(25);
            come_by_19_tokens(session.context(), tokens);
            QCOMPARE(session.context().size(), 19);

            Context& head = *session.draft_context();
            Floats sampled;
            for (size_t at = 0; const int count : {20, 1, 1, 1, 1, 1}) {
                head.extend(std::span(tokens).subspan(head.size(), count), {Phase::Draft});
                for (int row = 0; row < count; ++row) {
                    for (const float logit : row_of(head, row)) {
                        if (at++ % 61 == 0) sampled.push_back(logit);
                    }
                }
            }
            SPILLWAY_VERIFY_BELOW(relative_error(sampled, recorded.at(name)), 5e-3);
        }
    }

    void a_tapping_head_gives_the_logits_of_llama_cpp_data() { testing::add_device_rows(); }
    void a_tapping_head_gives_the_logits_of_llama_cpp() {
        SPILLWAY_FETCH_DEVICE();
        const auto recorded =
            testing::recorded_logits(QFINDTESTDATA("draft_head_logits.txt").toStdString());
        const Tokens tokens = some_tokens(25);
        for (const std::string name : {"eagle3", "eagle3-narrow", "dflash", "dflash-window"}) {
            Session session(with_head(tapping_.at(name), device));
            session.load();
            come_by_19_tokens(session.context(), tokens);
            Context& head = *session.draft_context();
            Floats sampled;
            const auto guess = [&](std::span<const Token> more) {
                head.extend(more, {Phase::Draft});
                for (int row = 0; row < std::ssize(more); ++row) sample_logits(head, row, sampled);
            };
            if (name.starts_with("eagle3")) {
                const Tokens known = head.known(tokens);
                for (const int count : {19, 1, 1, 1, 1, 1})
                    guess(std::span(known).subspan(head.size(), count));
            } else {
                for (const int root : {7, 16, 19}) {
                    head.read_rest(std::span(tokens).first(root));
                    const Context::Rollback rollback(head);
                    guess(Tokens{tokens[root], 4, 4, 4, 4, 4});
                }
            }
            SPILLWAY_VERIFY_BELOW(relative_error(sampled, recorded.at(name)), 5e-3);

            const int row = name.starts_with("eagle3") ? 0 : 5;
            const Floats logits = row_of(head, row);
            const auto best = std::ranges::max_element(logits) - logits.begin();
            QCOMPARE(head.runner().candidates(row, 1, 4).front().token,
                     logits.size() == 512 ? best : 511 - 2 * best);
        }
    }

    void no_tapping_head_changes_a_token() {
        for (const char* name : {"eagle3", "eagle3-narrow", "dflash", "dflash-window"}) {
            for (const char* target : {"llama", "qwen35"}) {
                LoadOptions load = without_guesses(write("model.gguf", tapped_model(target)));
                int passes = 0;
                const std::vector<Tokens> expected = chat(load, passes);
                load.speculation = {.draft_model = write("head.gguf", tapping_.at(name))};
                for (const auto& [nodes, resident] : {std::pair{24, 1}, {0, 4}}) {
                    load.speculation.nodes = nodes;
                    load.resident_layers = resident;
                    QCOMPARE(chat(load, passes), expected);
                }
            }
        }
    }

    void a_block_head_fills_a_tree_in_one_pass() {
        Session session(with_head(tapping_.at("dflash")));
        session.load();
        const Tokens text = some_tokens(9);
        session.context().read_rest(std::span(text).first(8));
        Context& head = *session.draft_context();
        const CostModel costs = session.planner()->costs();
        const Placement placement = session.weights().placement();
        BlockDrafter drafter(head, "");
        drafter.set_costs(costs, placement);
        Sampler greedy({.temperature = 0});
        const TreeSizer sizer(200, PassTimes(std::bind_front(&CostModel::pass, costs, placement)),
                              1);
        DraftTree tree(text.back(), 4);
        const int passes = head.runner().passes();
        drafter.grow(tree, {text, greedy, sizer, 200});
        QCOMPARE(head.runner().passes(), passes + 2);  // One is for the text.
        QCOMPARE(head.size(), 8);
        QCOMPARE(tree.size(), 201);

        // It has the favourite of each place, as deep as it may grow.
        head.extend(Tokens{text.back(), 4, 4, 4, 4, 4}, {Phase::Draft});
        std::optional<int> node = 0;
        for (int row = 1; row <= 5; ++row) {
            node = tree.child(node.value(), head.runner().candidates(row, 1, 1).front().token);
            QCOMPARE(node.has_value(), row <= 4);
        }
    }

    void a_tapping_head_that_does_not_suit_is_refused_by_cause() {
        const auto refusal = [&](const char* name, const auto& change) {
            gguf::Writer head = tapping_.at(name);
            change(head);
            return testing::error_message([&] { has_draft(with_head(head)); });
        };
        SPILLWAY_VERIFY_MENTIONS(refusal("dflash",
                                         [](gguf::Writer& head) {
                                             head.set("dflash.target_layers", Tokens{1, 5});
                                         }),
                                 "another shape");
        SPILLWAY_VERIFY_MENTIONS(
            refusal("dflash",
                    [](gguf::Writer& head) { head.erase("tokenizer.ggml.mask_token_id"); }),
            "no mask token");
        SPILLWAY_VERIFY_MENTIONS(refusal("dflash",
                                         [](gguf::Writer& head) {
                                             auto other = head.tensors().front();
                                             other.name = "markov_w1.weight";
                                             head.tensors().push_back(other);
                                         }),
                                 "markov_w1");
        SPILLWAY_VERIFY_MENTIONS(refusal("eagle3-narrow",
                                         [](gguf::Writer& head) {
                                             head.tensors().back().data = [] {
                                                 return std::vector<uint8_t>(size_t{104} * 8, 1);
                                             };
                                         }),
                                 "tokens that the model lacks");
        SPILLWAY_VERIFY_MENTIONS(testing::error_message([&] {
                                     has_draft({.model = write("a.gguf", tapping_.at("eagle3"))});
                                 }),
                                 "companion file");
    }

    void a_heads_cache_holds_only_what_the_models_states_gave() {
        const LoadOptions load{.model = write("model.gguf", heads_.at("qwen35")),
                               .device = DeviceChoice::Cpu,
                               .speculation = {.nodes = 40}};
        const Request request{.raw_prompt = "ba de fi", .sampling = repeating, .max_tokens = 40};
        Session session(load);
        session.load();
        const ReplyStats stats = write_reply(session, request);
        QVERIFY(stats.passes < 35);
        const Tokens text = text_of(session, stats);

        // One more step leaves the head just past its root. Only what that sees is compared.
        const auto head_after = [&](Session& any) {
            Sampler sampler(request.sampling);
            any.speculate(text, sampler, 2);
            any.context().truncate(static_cast<int>(text.size()) - 1);
            any.draft_context()->truncate(any.context().size());
            return row_of(*any.draft_context(), any.draft_context()->read_rest(text));
        };
        Session fresh(load);
        fresh.load();
        QCOMPARE(head_after(session), head_after(fresh));
    }

    void a_head_is_found_beside_its_model_or_may_be_named() {
        LoadOptions load{.model = write("model.gguf", samples_.at("qwen35")),
                         .device = DeviceChoice::Cpu};
        const auto other = write("mtp-a.gguf", only_head(heads_.at("qwen35moe"), 2));
        QVERIFY(!has_draft(load));
        const auto named = write("head.gguf", only_head(heads_.at("qwen35"), 4));
        load.speculation.draft_model = named;
        QVERIFY(has_draft(load));
        load.speculation.draft_model = other;
        SPILLWAY_VERIFY_MENTIONS(testing::error_message([&] { has_draft(load); }), "another shape");

        load.speculation = {.nodes = 8};
        std::filesystem::rename(named, named.parent_path() / "mtp-b.gguf");
        Session session(load);
        session.load();
        write_reply(session, {.raw_prompt = "ba", .max_tokens = 4});
        QVERIFY(session.draft_model_passes() > 3);
    }

    void a_draft_or_head_that_is_not_used_is_warned_of() {
        const auto headed = write("head.gguf", heads_.at("qwen35"));
        SPILLWAY_VERIFY_MENTIONS(warnings_of({.model = headed, .shortcuts = {.early_exit = 0.9F}}),
                                 "early exit");

        gguf::Writer broken = heads_.at("qwen35");
        std::erase_if(broken.tensors(),
                      [](const auto& tensor) { return tensor.name == "blk.4.nextn.hnorm.weight"; });
        SPILLWAY_VERIFY_MENTIONS(warnings_of({.model = write("b.gguf", broken)}), "nextn.hnorm");

        LoadOptions tight{
            .model = headed, .device = DeviceChoice::Cpu, .vram_budget_bytes = 1 << 30};
        QCOMPARE(warnings_of(tight), "");
        const MemoryBill bill = Session(tight).planner()->plan({}).vram;
        tight.vram_budget_bytes = bill.total_bytes() - bill.draft_bytes;
        SPILLWAY_VERIFY_MENTIONS(warnings_of(tight), "no room");
    }
};

QTEST_GUILESS_MAIN(DraftHeadsTest)
#include "draft_heads_test.moc"
