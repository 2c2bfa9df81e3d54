// Trees through recurrent layers, and draft heads.
#include <QTemporaryDir>
#include <QTest>

#include "decode/draft/block_drafter.h"
#include "runtime/session.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/recorded_logits.h"
#include "support/sample_architectures.h"

using namespace spillway;
using testing::relative_error;
using Floats = std::vector<float>;
using Tokens = std::vector<Token>;

namespace {

Tokens some_tokens(int count) {
    Tokens tokens(count);
    for (int i = 0; i < count; ++i) tokens[i] = (i * 101 + 7) % 512;
    return tokens;
}

Floats row_of(Context& context, int row) {
    const std::span<const float> logits = context.logits(row, 1);
    return {logits.begin(), logits.end()};
}

ReplyStats reply_to(
    Session& session, const Request& request, const std::stop_token& stop = {},
    const std::function<void()>& before_pass = [] {}) {
    return session.generate(request, stop, before_pass);
}

/// A random model repeats itself only if it is paid to.
constexpr Sampling repeating{.frequency_penalty = -1, .seed = 3};

/// The prompt of the last reply, and that reply.
Tokens text_of(Session& session, const ReplyStats& stats) {
    Tokens text;
    for (const Node& node : session.context().sequence().nodes().first(stats.prompt_tokens))
        text.push_back(node.token);
    text.insert(text.end(), stats.tokens.begin(), stats.tokens.end());
    return text;
}

/// A reply, a turn after it, an edit, a stopped reply, and one to the end of the context.
std::vector<Tokens> chat(const LoadOptions& load, int& passes, const Sampling& sampling = repeating,
                         const std::function<void(const Tokens&, int prompt_tokens)>& check = {}) {
    Session session(load);
    session.load();
    std::vector<Tokens> replies;
    const auto say = [&](const std::string& prompt, std::optional<int> max_tokens) {
        const ReplyStats stats = reply_to(
            session, {.raw_prompt = prompt, .sampling = sampling, .max_tokens = max_tokens});
        if (check) check(text_of(session, stats), stats.prompt_tokens);
        passes += stats.passes;
        replies.push_back(stats.tokens);
    };
    say("ba de fi go", 30);
    say("ba de fi go hu ja ke", 12);
    say("ba de lo", 12);
    std::stop_source stop;
    reply_to(session, {.raw_prompt = "ba de mu"}, stop.get_token(), [&, count = 0]() mutable {
        if (++count == 4) stop.request_stop();
    });
    say("ba de mu na", std::nullopt);
    return replies;
}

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

}  // namespace

class RecurrentSpeculationTest : public QObject {
    Q_OBJECT

    std::filesystem::path write(const std::string& name, const gguf::Writer& model) {
        std::filesystem::path path = folder_->path().toStdString() + "/" + name;
        model.write(path);
        return path;
    }

    LoadOptions with_head(const gguf::Writer& head, DeviceChoice device = DeviceChoice::Cpu) {
        return {.model = write("model.gguf", tapping_.at("target")),
                .device = device,
                .speculation = {.draft_model = write("head.gguf", head)}};
    }

    static std::string warnings_of(const LoadOptions& load) {
        std::string all;
        for (const std::string& warning : Session(load).warnings()) all += warning;
        return all;
    }

    static bool has_draft(const LoadOptions& load) {
        const Plan plan = Session(load).planner()->plan({});
        return plan.vram.draft_bytes + plan.ram.draft_bytes > 0;
    }

    const testing::Samples samples_ = testing::sample_architectures();
    const testing::Samples heads_ = testing::sample_draft_heads();
    const testing::Samples tapping_ = testing::sample_tapping_heads();
    std::optional<QTemporaryDir> folder_;

private Q_SLOTS:
    void init() { folder_.emplace(); }

    void each_node_has_the_logits_of_its_path_as_a_chain_data() { testing::add_device_rows(); }
    void each_node_has_the_logits_of_its_path_as_a_chain() {
        SPILLWAY_FETCH_DEVICE();
        for (const char* name : {"qwen35", "qwen35-128", "qwen35moe", "qwen3next", "nemotron_h",
                                 "nemotron_h_moe", "lfm2moe"}) {
            const LoadOptions load{.model = write("model.gguf", samples_.at(name)),
                                   .device = device,
                                   .speculation = {.nodes = 100}};
            Session session(load);
            Session chains(load);
            session.load();
            chains.load();
            Context& context = session.context();
            const auto error_after = [&](const Tokens& path, const Floats& logits) {
                chains.context().truncate(0);
                return relative_error(logits,
                                      row_of(chains.context(), chains.context().read_rest(path)));
            };
            // The first tree starts the text. Each grows over two passes, as a draft's does.
            Tokens text;
            for (const int depth : {2, 70, 1}) {
                const int first = context.size();
                std::vector<Node> nodes;
                std::vector<Tokens> paths;
                for (int i = 0; i < 100; ++i) {
                    const int parent = i < depth ? i - 1 : i * 5 % 7 * (i - 1) / 6;
                    nodes.push_back({(i * 37 + depth) % 512, first + parent});
                    paths.push_back(parent < 0 ? text : paths[parent]);
                    paths.back().push_back(nodes.back().token);
                }
                for (const auto& [start, count] : {std::pair{0, 40}, {40, 60}}) {
                    context.evaluate(std::span(nodes).subspan(start, count), {Phase::Verify});
                    for (int row = 0; row < count; row += 3) {
                        SPILLWAY_VERIFY_BELOW(error_after(paths[start + row], row_of(context, row)),
                                              on_gpu ? 1e-2 : 1e-30);
                    }
                }
                text = paths[depth == 70 ? 69 : 97];
                context.retain(text);
                QCOMPARE(context.size(), std::ssize(text));
            }
            const int passes = context.runner().passes();
            text.push_back(5);
            const Floats last = row_of(context, context.read_rest(text, {Phase::Decode}));
            SPILLWAY_VERIFY_BELOW(error_after(text, last), on_gpu ? 1e-2 : 1e-30);
            QCOMPARE(context.runner().passes(), passes + 1);  // Nothing was read again.
        }
    }

    void no_drafter_changes_a_token() {
        testing::Samples models = heads_;
        for (const char* name : {"nemotron_h", "lfm2moe"}) models.emplace(name, samples_.at(name));
        for (const auto& [name, model] : models) {
            LoadOptions load{.model = write("model.gguf", model),
                             .device = DeviceChoice::Cpu,
                             .vram_budget_bytes = 1 << 30,
                             .context_tokens = 80,
                             .threads = 1,
                             .speculation = {DraftChoice::Off}};
            int plain_passes = 0;
            const std::vector<Tokens> expected = chat(load, plain_passes);
            for (const Speculation& speculation : {Speculation{.nodes = 40},
                                                   {.draft_model = load.model, .nodes = 12},
                                                   {DraftChoice::Lookup, {}, 8},
                                                   {DraftChoice::Self, {}, 12},
                                                   Speculation()}) {
                load.speculation = speculation;
                for (const int resident : {1, 4}) {
                    load.resident_layers = resident;
                    int passes = 0;
                    QCOMPARE(chat(load, passes), expected);
                    const bool guesses =
                        speculation.nodes > 0 && speculation.draft != DraftChoice::Self;
                    QVERIFY(!guesses || passes < plain_passes);
                }
            }
        }
    }

    void on_a_gpu_a_drafter_changes_only_near_ties() {
        SPILLWAY_REQUIRE_GPU();
        // Without cuts among the candidates, a near tie can only be between two of them.
        constexpr Sampling uncut{
            .top_k = 0, .top_p = 1, .min_p = 0, .frequency_penalty = -1, .seed = 3};
        const auto check_chats = [&](LoadOptions load, const std::vector<Speculation>& drafters) {
            Session plain({.model = load.model, .device = DeviceChoice::Cpu, .threads = 1});
            plain.load();
            const auto check = [&](const Tokens& text, int prompt_tokens) {
                plain.context().truncate(0);
                plain.context().extend(std::span(text).first(text.size() - 1));
                for (size_t at = prompt_tokens; at < text.size(); ++at) {
                    Floats logits = row_of(plain.context(), static_cast<int>(at) - 1);
                    const auto [least, most] = std::ranges::minmax(logits);
                    logits[text[at]] += 0.02F * (most - least);
                    QCOMPARE(Sampler(uncut).sample(logits, std::span(text).first(at)), text[at]);
                }
            };
            load.device = DeviceChoice::Cuda;
            load.context_tokens = 80;
            for (int turn = 0; const Speculation& speculation : drafters) {
                load.speculation = speculation;
                load.resident_layers = turn++ % 2 == 0 ? 1 : 4;
                load.cpu_assist = load.resident_layers == 1;
                int passes = 0;
                chat(load, passes, uncut, check);
            }
        };
        testing::Samples models = heads_;
        for (const char* name : {"nemotron_h", "lfm2moe", "qwen4exp"})
            models.emplace(name, samples_.at(name));
        for (const auto& [name, model] : models) {
            const auto path = write("model.gguf", model);
            check_chats({.model = path}, {{}, {.nodes = 40}, {.draft_model = path, .nodes = 12}});
        }
        for (const char* name : {"eagle3", "dflash"}) {
            LoadOptions load = with_head(tapping_.at(name));
            write("model.gguf",
                  testing::random_model(
                      {.width = 64, .ffn = 96, .head_size = 32, .architecture = "qwen35"}));
            load.speculation.nodes = 24;
            check_chats(load, {load.speculation, load.speculation});
        }
    }

    void an_indexer_takes_a_chain_of_guesses_and_any_part_of_it_back_data() {
        testing::add_device_rows();
    }
    void an_indexer_takes_a_chain_of_guesses_and_any_part_of_it_back() {
        SPILLWAY_FETCH_DEVICE();
        const LoadOptions load{.model = write("model.gguf", samples_.at("qwen4exp")),
                               .device = device};
        Session session(load);
        Session plain(load);
        session.load();
        plain.load();
        Context& context = session.context();
        const Tokens text = some_tokens(140);
        const int passes = context.runner().passes();
        int steps = 0;
        for (; context.size() < 120; ++steps) {
            const int end = context.size() + 1 + steps % 7;
            Tokens guesses(text.begin() + context.size(), text.begin() + end);
            const int row = static_cast<int>(guesses.size()) - 1;
            guesses.resize(12, 3);
            context.extend(guesses, {Phase::Verify});
            const Floats logits = row_of(context, row);
            context.retain(std::span(text).first(end));
            const int plain_row = plain.context().read_rest(std::span(text).first(end));
            SPILLWAY_VERIFY_BELOW(relative_error(logits, row_of(plain.context(), plain_row)),
                                  on_gpu ? 1e-2 : 1e-30);
        }
        QCOMPARE(context.runner().passes(), passes + steps);  // Nothing was read again.
    }

    void no_drafter_changes_a_token_of_a_model_that_takes_only_chains() {
        LoadOptions load{.model = write("model.gguf", samples_.at("qwen4exp")),
                         .device = DeviceChoice::Cpu,
                         .vram_budget_bytes = 1 << 30,
                         .context_tokens = 80,
                         .threads = 1,
                         .speculation = {DraftChoice::Off}};
        int plain_passes = 0;
        const std::vector<Tokens> expected = chat(load, plain_passes);
        const auto draft = write("draft.gguf", samples_.at("llama"));
        for (const Speculation& speculation :
             {Speculation{.nodes = 8}, {.draft_model = draft, .nodes = 12}, Speculation()}) {
            load.speculation = speculation;
            for (const int resident : {1, 4}) {
                load.resident_layers = resident;
                int passes = 0;
                QCOMPARE(chat(load, passes), expected);
                QVERIFY(speculation.nodes == 0 || passes < plain_passes);
            }
        }
        load.speculation = {.draft_model = load.model};
        SPILLWAY_VERIFY_MENTIONS(warnings_of(load), "cannot guess a tree");
    }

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
                LoadOptions load = with_head(tapping_.at(name));
                write("model.gguf",
                      testing::random_model(
                          {.width = 64, .ffn = 96, .head_size = 32, .architecture = target}));
                load.vram_budget_bytes = 1 << 30;
                load.context_tokens = 80;
                load.threads = 1;
                LoadOptions plain = load;
                plain.speculation = {DraftChoice::Off};
                int passes = 0;
                const std::vector<Tokens> expected = chat(plain, passes);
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
        const Request request{.raw_prompt = "ba de fi",
                              .sampling = {.frequency_penalty = -1, .seed = 3},
                              .max_tokens = 40};
        Session session(load);
        session.load();
        const ReplyStats stats = reply_to(session, request);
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
        reply_to(session, {.raw_prompt = "ba", .max_tokens = 4});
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

QTEST_GUILESS_MAIN(RecurrentSpeculationTest)
#include "recurrent_speculation_test.moc"
