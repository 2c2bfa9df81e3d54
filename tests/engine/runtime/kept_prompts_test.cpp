// Prompts that are kept in RAM and on disk. They must save reading, and change no reply.
#include <QProcess>
#include <QRandomGenerator>
#include <QTest>

#include <fstream>
#include <iostream>
#include <thread>

#include "conversations.h"
#include "fuzz/page_properties.h"
#include "support/compare.h"
#include "support/devices.h"
#include "support/full_disk.h"

using namespace spillway;
using namespace spillway::testing;
namespace fs = std::filesystem;

namespace {

std::vector<fs::path> files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return files;
}

/// From a new engine, which has ended by the time that this returns.
ReplyStats after_a_restart(const LoadOptions& load, const Request& request) {
    EngineClient engine;
    engine.load(load);
    return engine.generate(request).stats;
}

Request numbered_request(int number) {
    return go_on(text_on(number % 4, 600 + number % 3 * 150), 4, std::to_string(number % 5));
}

/// What a process does until it is killed.
[[noreturn]] void write_for_ever(const char* model, const char* folder) {
    EngineClient engine;
    const LoadOptions load{
        .model = model, .device = DeviceChoice::Cpu, .threads = 1, .prompt_cache = folder};
    engine.load(load);
    for (int number = static_cast<int>(QRandomGenerator::global()->bounded(60));; ++number) {
        engine->forget_prompts(folder, numbered_request(number).chat_id);
        engine.generate(numbered_request(number));
        std::cout << "replied" << std::endl;
        QTest::qSleep(10);
    }
}

}  // namespace

class KeptPromptsTest : public QObject {
    Q_OBJECT

    LoadOptions on_disk(const std::string& kind = "llama") {
        LoadOptions load = shelf_.options(kind);
        load.prompt_cache = folder_;
        return load;
    }

    ModelShelf shelf_;
    fs::path folder_ = shelf_.path("kept/prompts");
    Request request_ = go_on(text_on(0, 700), 12, "first chat");

private Q_SLOTS:
    void init() { fs::remove_all(folder_); }

    void a_chat_goes_on_after_another_and_after_a_restart_as_if_it_were_read_anew() {
        for (const char* kind : ModelShelf::kinds) {
            const Request next = go_on(text_on(0, 700) + text_on(1, 30));
            const Request later = go_on(text_on(0, 700) + text_on(1, 30) + text_on(2, 30));
            {
                EngineClient engine;
                engine.load(on_disk(kind));
                engine.generate(request_);
                QVERIFY(engine.generate(go_on(text_on(3, 300))).stats.cached_tokens < 8);
                const ReplyStats stats = engine.generate(next).stats;
                QVERIFY2(stats.cached_tokens >= 690, kind);
                QCOMPARE(stats.tokens, cold_reply(on_disk(kind), next));
            }
            const ReplyStats stats = after_a_restart(on_disk(kind), later);
            QVERIFY2(stats.cached_tokens >= 690, kind);
            QCOMPARE(stats.tokens, cold_reply(on_disk(kind), later));
        }
    }

    void a_chat_beyond_the_first_context_comes_back_from_disk_while_that_grows() {
        const Request request = go_on(text_on(0, 4200), 4);
        const std::vector<Token> expected = after_a_restart(on_disk(), request).tokens;
        const ReplyStats stats = after_a_restart(on_disk(), request);
        QVERIFY(stats.cached_tokens >= 4200);
        QCOMPARE(stats.tokens, expected);
    }

    void prompts_are_kept_in_ram_unasked_data() { add_device_rows(); }
    void prompts_are_kept_in_ram_unasked() {
        SPILLWAY_FETCH_DEVICE();
        for (const char* kind : ModelShelf::kinds) {
            LoadOptions load = shelf_.options(kind, device);
            load.kv_type = KvType::Q8_0;
            if (on_gpu) load.speculation = {DraftChoice::Off};  // A tree's size affects rounding.
            EngineClient engine;
            engine.load(load);
            engine.generate(request_);
            const ReplyStats from_the_card = engine.generate(request_).stats;
            engine.generate(go_on(text_on(3, 800)));
            const ReplyStats from_ram = engine.generate(request_).stats;
            QVERIFY2(from_ram.cached_tokens >= 690, kind);
            QCOMPARE(from_ram.tokens, from_the_card.tokens);
        }
    }

    void a_system_prompt_is_read_once_and_a_document_by_recurrent_layers_twice() {
        for (const char* kind : {"llama", "gemma4", "qwen35moe"}) {
            EngineClient engine;
            engine.load(shelf_.options(kind));
            Request request = go_on({});
            request.raw_prompt.reset();
            for (int chat = 0; chat < 2; ++chat) {
                request.messages = {{"system", text_on(0, 400)}, {"user", text_on(1 + chat, 200)}};
                const ReplyStats stats = engine.generate(request).stats;
                QCOMPARE(stats.cached_tokens >= 400, chat > 0);
                QCOMPARE(stats.tokens, cold_reply(shelf_.options(kind), request));
            }
            for (int chat = 0; chat < 3; ++chat) {
                request = go_on(text_on(5, 400) + text_on(chat, 200));
                const ReplyStats stats = engine.generate(request).stats;
                QVERIFY2(chat < 2 || stats.cached_tokens >= 400, kind);
                QCOMPARE(stats.tokens, cold_reply(shelf_.options(kind), request));
            }
        }
    }

    void a_drafts_cache_is_kept_too() {
        LoadOptions load = on_disk();
        load.speculation = {.draft_model = shelf_.path("draft.gguf"), .nodes = 8};
        fs::copy_file(load.model, load.speculation.draft_model);
        after_a_restart(on_disk(), request_);
        const uint64_t without_a_draft = prompt_cache_bytes(folder_);
        const ReplyStats first = after_a_restart(load, request_);
        QVERIFY(prompt_cache_bytes(folder_) > without_a_draft * 19 / 10);
        // The model guesses for itself, so a wrong cache would cost passes.
        const ReplyStats second = after_a_restart(load, request_);
        QCOMPARE(second.tokens, first.tokens);
        QVERIFY(second.passes <= 6);
    }

    void files_are_private_and_go_with_their_chat() {
        const Request other = go_on(text_on(0, 600) + text_on(2, 300), 12, "second chat");
        {
            EngineClient engine;
            engine.load(on_disk());
            engine.generate(request_);
            engine.generate(other);
        }
        for (const fs::directory_entry& entry :
             fs::recursive_directory_iterator(folder_.parent_path()))
            QCOMPARE(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none);
        std::ofstream(folder_ / "notes.txt") << "Not a page";

        EngineClient()->forget_prompts(folder_, "first chat");
        QVERIFY(after_a_restart(on_disk(), other).cached_tokens >= 900);
        {
            EngineClient engine;
            engine.load(on_disk());
            QVERIFY(engine.generate(request_).stats.cached_tokens < 610);
            engine->forget_prompts(folder_, "first chat");
            engine->forget_prompts(folder_, "second chat");
            QCOMPARE(engine.generate(request_).stats.cached_tokens, 0);
            engine->forget_prompts(folder_, std::nullopt);
        }
        QCOMPARE(files_in(folder_), std::vector{folder_ / "notes.txt"});
        QCOMPARE(prompt_cache_bytes(folder_), 0U);
    }

    void a_file_that_is_damaged_cut_or_misnamed_is_ignored() {
        const std::vector<std::function<void(const fs::path&, const fs::path&)>> mishaps{
            [](const fs::path& file, const fs::path& /*other*/) {
                std::fstream(file).seekp(-100, std::ios::end) << "dust";
            },
            [](const fs::path& file, const fs::path& /*other*/) {
                std::fstream(file).seekp(16) << "in the header";
            },
            [](const fs::path& file, const fs::path& /*other*/) {
                fs::resize_file(file, fs::file_size(file) / 2);
            },
            [](const fs::path& file, const fs::path& other) {
                fs::copy_file(other, file, fs::copy_options::overwrite_existing);
            }};
        for (const char* kind : {"llama", "qwen35moe"}) {
            fs::remove_all(folder_);
            const std::vector<Token> expected = after_a_restart(on_disk(kind), request_).tokens;
            const std::vector<fs::path> files = files_in(folder_);
            QVERIFY(files.size() >= 3);
            for (size_t i = 0; i < mishaps.size(); ++i) {
                mishaps[i](files[i % files.size()], files[(i + 1) % files.size()]);
                const ReplyStats stats = after_a_restart(on_disk(kind), request_);
                QCOMPARE(stats.tokens, expected);
                QVERIFY(stats.cached_tokens < 690);
                QVERIFY(after_a_restart(on_disk(kind), request_).cached_tokens >= 690);
            }
        }
    }

    void a_last_page_with_another_text_is_replaced() {
        after_a_restart(on_disk(), request_);
        std::vector<fs::path> files = files_in(folder_);
        std::ranges::sort(files, {}, [](const fs::path& file) { return fs::file_size(file); });
        fs::copy_file(files.back(), files.front(), fs::copy_options::overwrite_existing);
        QCOMPARE(after_a_restart(on_disk(), request_).cached_tokens, 512);
        QVERIFY(after_a_restart(on_disk(), request_).cached_tokens >= 690);
    }

    void no_change_to_a_file_goes_unnoticed() {
        const fs::path scratch = shelf_.path("page");
        QVERIFY(check_kept_page(scratch, ""));
        QRandomGenerator random(1);
        int refused = 0;
        for (int trial = 0; trial < 1000; ++trial) {
            std::string changes(random.bounded(1, 8), '\0');
            for (char& byte : changes) byte = static_cast<char>(random.bounded(256));
            refused += check_kept_page(scratch, changes) ? 0 : 1;
        }
        QVERIFY(refused > 950);
    }

    void pages_of_another_model_or_format_are_not_used() {
        LoadOptions load = on_disk();
        load.model = shelf_.path("replaced.gguf");
        write_random_model(load.model, {.layers = 1, .context = 1024});
        after_a_restart(load, request_);
        load.kv_type = KvType::Q8_0;
        QCOMPARE(after_a_restart(load, request_).cached_tokens, 0);
        write_random_model(load.model, {.layers = 1, .context = 1024, .seed = 2});
        QCOMPARE(after_a_restart(load, request_).cached_tokens, 0);
    }

    void the_folder_stays_under_its_cap_and_keeps_the_start_of_the_latest_chat() {
        LoadOptions load = on_disk();
        after_a_restart(load, request_);
        load.prompt_cache_bytes = prompt_cache_bytes(folder_);
        const Request longer = go_on(text_on(1, 1500));
        after_a_restart(load, longer);
        QVERIFY(prompt_cache_bytes(folder_) <= load.prompt_cache_bytes);
        QCOMPARE(after_a_restart(load, longer).cached_tokens, 512);
    }

    void with_no_ram_to_spare_pages_still_reach_the_disk() {
        LoadOptions load = on_disk();
        load.ram_budget_bytes = EngineClient().load(load).plan.ram.total_bytes();
        after_a_restart(load, request_);
        QVERIFY(after_a_restart(load, request_).cached_tokens >= 690);
    }

    void a_full_disk_or_a_bad_folder_costs_only_the_cache() {
        LoadOptions load = on_disk();
        const std::vector<Token> expected = cold_reply(load, request_);
        {
            const FullDisk full;
            QCOMPARE(after_a_restart(load, request_).tokens, expected);
        }
        QVERIFY(files_in(folder_).empty());

        load.prompt_cache = load.model;
        EngineClient engine;
        SPILLWAY_VERIFY_MENTIONS(engine.load(load).warnings.at(0), "Prompts cannot be kept in");
        QCOMPARE(engine.generate(request_).stats.tokens, expected);
    }

    void processes_that_share_the_folder_and_are_killed_never_cause_a_wrong_reply() {
        const LoadOptions load = on_disk("qwen35moe");
        std::vector<std::vector<Token>> expected;
        for (int number = 0; number < 12; ++number)
            expected.push_back(cold_reply(load, numbered_request(number)));
        int cached = 0;
        for (int kill = 0; kill < (qEnvironmentVariableIsSet("SPILLWAY_LONG_TESTS") ? 100 : 4);
             ++kill) {
            std::array<QProcess, 2> writers;
            for (QProcess& writer : writers) {
                writer.start(QCoreApplication::applicationFilePath(),
                             {"--write", load.model.c_str(), folder_.c_str()});
            }
            // Pages are written right after a reply.
            for (QProcess& writer : writers) {
                QVERIFY(writer.waitForReadyRead(120'000));
                std::this_thread::sleep_for(std::chrono::microseconds(kill * 137 % 3000));
                writer.kill();
                QVERIFY(writer.waitForFinished(120'000));
            }
            EngineClient engine;
            engine.load(load);
            for (int number = 4 * kill; number < 4 * kill + 4; ++number) {
                const ReplyStats stats = engine.generate(numbered_request(number)).stats;
                QCOMPARE(stats.tokens, expected[number % 12]);
                cached += stats.cached_tokens;
            }
        }
        QVERIFY(cached > 0);
    }
};

int main(int argc, char** argv) {
    if (argc == 4 && std::string_view(argv[1]) == "--write") write_for_ever(argv[2], argv[3]);
    const QCoreApplication application(argc, argv);
    KeptPromptsTest test;
    return QTest::qExec(&test, argc, argv);
}

#include "kept_prompts_test.moc"
