// Trees and chains of guesses through recurrent layers.
#include <QTest>

#include "engine/decode/drafting_fixture.h"
#include "support/compare.h"
#include "support/devices.h"

using namespace spillway;
using namespace spillway::testing;

class RecurrentSpeculationTest : public DraftingFixture {
    Q_OBJECT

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
            LoadOptions load = without_guesses(write("model.gguf", model));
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
            write("model.gguf", tapped_model("qwen35"));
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
        LoadOptions load = without_guesses(write("model.gguf", samples_.at("qwen4exp")));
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
};

QTEST_GUILESS_MAIN(RecurrentSpeculationTest)
#include "recurrent_speculation_test.moc"
