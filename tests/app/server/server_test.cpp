// What the API's routes answer, over HTTP on loopback.
#include "server/dialects/dialect.h"
#include "server_fixture.h"
#include "support/compare.h"
#include "support/sample_encoders.h"
#include "support/sample_picture.h"

using namespace spillway;
using namespace spillway::server;
using namespace spillway::testing;
using namespace std::chrono_literals;

namespace {

Request request_of(const std::string& chat) {
    ApiRequest asked = openai_chat.parse(chat, {});
    asked.request.sampling = asked.sampling.over({});
    return asked.request;
}

}  // namespace

class ServerTest : public QObject, ServerFixture {
    Q_OBJECT

    [[nodiscard]] OfferedModel offer(const char* file, const char* name) const {
        LoadOptions load = load_;
        load.model.replace_filename(file);
        write_random_model(load.model, {.layers = 1, .name = name});
        return {inspect_model(load.model), load};
    }

    [[nodiscard]] Answer ask(const std::string& model) const {
        return post(chat_body("'max_tokens': 12, 'model': '" + model + "'"));
    }

    [[nodiscard]] QString listed_models() const {
        QStringList names;
        for (const QJsonValue model : answer_of(client().Get("/v1/models"))["data"].toArray())
            names << model["id"].toString();
        return names.join(", ");
    }

private Q_SLOTS:
    void initTestCase() { write_model(); }
    void init() { set_up(); }
    void cleanup() { tear_down(); }

    void the_list_of_models_follows_the_engine() {
        QCOMPARE(answer_of(client().Get("/v1/models"))["data"][0]["id"], "Random model");
        QCOMPARE(answer_of(client().Get("/v1/models/Random model"))["object"], "model");
        QCOMPARE(answer_of(client().Get("/v1/models/other")).status, 404);
        owner_->shared.engine().unload();
        QCOMPARE(post(chat_body()).status, 503);
        QCOMPARE(answer_of(client().Get("/v1/models"))["data"], QJsonArray());
    }

    void a_name_from_the_library_loads_that_model_and_any_other_gets_the_loaded_one() {
        std::vector library{offer("q4.gguf", "Twin"), offer("q8.gguf", "Twin"),
                            OfferedModel{inspect_model(load_.model), load_}};
        serve({.library = [&] { return library; }});
        QCOMPARE(ask("Twin")["model"], "Random model");
        QCOMPARE(listed_models(), "Random model, q4, q8");
        QCOMPARE(answer_of(client().Get("/v1/models/q8"))["id"], "q8");
        for (const char* name : {"Q8", "gpt-4o", "Twin", ""}) {
            QCOMPARE(ask(name)["model"], "Twin");
            QCOMPARE(owner_->shared.loaded()->model.path, library[1].info.path);
        }
        QCOMPARE(listed_models(), "Twin, q4, Random model");
        QCOMPARE(ask("Random model").content().toStdString(), expected_.text);

        std::filesystem::remove(library[0].info.path);
        QCOMPARE(ask("q4")["error"]["code"], "model_load_failed");
        QCOMPARE(ask("gpt-4o").content().toStdString(), expected_.text);
        owner_->shared.fall_back_on(library[1].load);
        owner_->shared.engine().unload();
        QTRY_VERIFY_WITH_TIMEOUT(!owner_->shared.loaded(), patience_ms);
        QCOMPARE(ask("gpt-4o")["model"], "Twin");
    }

    void each_request_in_line_gets_its_model_and_that_models_sampling() {
        gguf::Writer file = random_model({.layers = 2, .name = "Greedy"});
        file.set("general.sampling.temp", 0.0F);
        LoadOptions greedy = load_;
        file.write(greedy.model.replace_filename("greedy.gguf"));
        Request cold = chat_request(12);
        cold.sampling.temperature = 0;
        const SamplingChoices seeded{.seed = 7};

        SharedEngine shared([](const Event&) {});
        shared.fall_back_on(load_);
        SharedEngine::Turn early(shared, cold, 4);
        SharedEngine::Turn named(shared, chat_request(12), 4, {greedy, seeded});
        SharedEngine::Turn unnamed(shared, chat_request(12), 4, {.sampling = seeded});
        SharedEngine::Turn back(shared, chat_request(12), 4, {load_, seeded});
        shared.engine().load(load_);
        QCOMPARE(finish(back).tokens, expected_.stats.tokens);
        const std::vector<Token> likeliest = finish(early).tokens;
        QVERIFY(likeliest != expected_.stats.tokens);
        QCOMPARE(finish(named).tokens, likeliest);
        QCOMPARE(finish(unnamed).tokens, likeliest);
        QCOMPARE(early.model_name(), "Random model");
        QCOMPARE(unnamed.model_name(), "Greedy");
    }

    void a_bias_bans_or_forces_a_token_and_guesses_change_nothing() {
        const Token banned = expected_.stats.tokens[1];
        const std::string ban = "'logit_bias': {'" + std::to_string(banned) + "': -100, '400': 3}";
        const Answer plain = post(chat_body("'max_tokens': 12, " + ban));
        QVERIFY(plain.content().toStdString() != expected_.text);

        LoadOptions guessing = load_;
        guessing.speculation = {.draft_model = load_.model, .nodes = 32};
        EngineClient engine;
        engine.load(guessing);
        const auto guessed = engine.generate(request_of(chat_body("'max_tokens': 12, " + ban)));
        QCOMPARE(guessed.text, plain.content().toStdString());
        QCOMPARE(std::ranges::count(guessed.stats.tokens, banned), 0);
        QVERIFY(guessed.stats.tokens_per_pass > 1);

        const std::string force = "'max_tokens': 9, 'logit_bias': {'400': 100}";
        const auto forced = engine.generate(request_of(chat_body(force)));
        QCOMPARE(forced.stats.tokens, std::vector<Token>(9, 400));
        QCOMPARE(post("{'prompt': 'Once', " + force + "}", {}, "/v1/completions").choice()["text"],
                 (' ' + forced.text).c_str());  // A chat's reply loses its first space.
    }

    void log_probabilities_are_the_same_whole_streamed_and_with_guesses() {
        const std::string fields = "'max_tokens': 12, 'logprobs': true, 'top_logprobs': 3";
        const Answer whole = post(chat_body(fields));
        QCOMPARE(whole.content().toStdString(), expected_.text);
        const QJsonArray tokens = whole.choice()["logprobs"]["content"].toArray();
        QCOMPARE(tokens.size(), 12);
        QCOMPARE(tokens[0]["top_logprobs"].toArray().size(), 3);
        QVERIFY(post(chat_body()).choice()["logprobs"].isNull());

        const auto streamed = [&](const std::string& more) {
            QJsonArray all;
            for (const Answer& event :
                 post(chat_body(fields + ", 'stream': true" + more)).events()) {
                for (const QJsonValue token : event.choice()["logprobs"]["content"].toArray())
                    all << token;
            }
            return all;
        };
        QCOMPARE(streamed(""), tokens);
        QCOMPARE(streamed(", 'stop': '" + expected_.text + "'"), tokens);

        LoadOptions guessing = load_;
        guessing.speculation = {.draft_model = load_.model, .nodes = 32};
        EngineClient engine;
        engine.load(guessing);
        const ReplyStats guessed = engine.generate(request_of(chat_body(fields))).stats;
        QVERIFY(guessed.tokens_per_pass > 1);
        QCOMPARE(guessed.logprobs.size(), 12U);
        for (int at = 0; at < 12; ++at) {
            const Logprob& drawn = guessed.logprobs[at].drawn;
            QCOMPARE(drawn.token, guessed.tokens[at]);
            QCOMPARE(drawn.logprob, static_cast<float>(tokens[at]["logprob"].toDouble()));
            QCOMPARE(std::ssize(drawn.bytes), tokens[at]["bytes"].toArray().size());
        }
    }

    void a_chat_gets_the_engines_reply_and_reuses_its_prefix() {
        const Answer first = post(chat_body());
        QCOMPARE(first["object"], "chat.completion");
        QCOMPARE(first.content().toStdString(), expected_.text);
        QCOMPARE(first.choice()["finish_reason"], "length");
        QCOMPARE(first["usage"]["completion_tokens"], 12);
        QCOMPARE(first["usage"]["total_tokens"], expected_.stats.prompt_tokens + 12);
        QCOMPARE(first["usage"]["prompt_tokens_details"]["cached_tokens"], 0);

        const Answer second =
            post(chat_body("'max_completion_tokens': 12, 'tools': [], 'n': 1, "
                           "'stop': null, 'response_format': {'type': 'text'}, 'user': 'me'"));
        QCOMPARE(second.content(), first.content());
        QCOMPARE(second["usage"]["prompt_tokens_details"]["cached_tokens"],
                 expected_.stats.prompt_tokens - 1);
        QCOMPARE(owner_->replies, 0);
    }

    void a_stream_has_the_same_text_then_the_reason_the_usage_and_done() {
        QList<Answer> events =
            post(chat_body(
                     "'max_tokens': 12, 'stream': true, 'stream_options': {'include_usage': true}"))
                .events();
        QVERIFY(events.size() > 5);
        QCOMPARE(events.takeLast().body, "[DONE]");
        QCOMPARE(events.takeLast()["usage"]["completion_tokens"], 12);
        QCOMPARE(events.last().choice()["finish_reason"], "length");
        QCOMPARE(events.first().choice()["delta"]["role"], "assistant");
        QString text;
        for (const Answer& event : events) text += event.choice()["delta"]["content"].toString();
        QCOMPARE(text.toStdString(), expected_.text);
    }

    void a_completion_continues_its_prompt_up_to_a_stop() {
        const auto complete = [&](const QString& fields) {
            return post(
                "{'prompt': 'Once', 'seed': 3, 'max_tokens': 12" + fields.toStdString() + "}", {},
                "/v1/completions");
        };
        const QString whole = complete("").choice()["text"].toString();
        const QString stop = whole.mid(15, 6);
        const Answer stopped = complete(", 'stop': '" + stop + "'");
        QCOMPARE(stopped.choice()["text"], whole.left(whole.indexOf(stop)));
        QCOMPARE(stopped.choice()["finish_reason"], "stop");
        QString streamed;
        for (const Answer& event : complete(", 'stream': true").events()) {
            streamed += event.choice()["text"].toString();
        }
        QCOMPARE(streamed, whole);
    }

    void defaults_fill_in_what_a_request_leaves_out() {
        serve({.defaults = {.messages = {{"system", "Be brief"}}, .max_tokens = 3}});
        const Answer plain = post(chat_body("'stream': false"));
        QCOMPARE(plain["usage"]["completion_tokens"], 3);
        QCOMPARE(
            post("{'messages': [{'role': 'developer', 'content': 'Be brief'}, {'role': 'user', "
                 "'content': [{'type': 'text', 'text': 'Hello'}]}], 'seed': 7}")
                .content(),
            plain.content());
        QVERIFY(plain["usage"]["prompt_tokens"].toInt() > expected_.stats.prompt_tokens);
    }

    void a_bad_request_gets_a_400_that_names_the_cause() {
        const auto said = [](const std::string& message) {
            return "{'stream': true, 'messages': [" + message + "]}";
        };
        for (const auto& [body, cause] : std::vector<std::pair<std::string, const char*>>{
                 {"{", "JSON object"},
                 {"{'a': '\\ud83d'}",
                  "column 14: syntax error while parsing value - invalid string: surrogate"},
                 {std::string(1000, '['), "nested"},
                 {"{}", "'messages'"},
                 {chat_body("'tools': [{'type': 'function'}]"), "have a name"},
                 {chat_body("'tool_choice': 'required'"), "'tool_choice'"},
                 {chat_body("'reasoning_effort': 'heroic'"), "effort"},
                 {chat_body("'n': 2"), "more than one"},
                 {chat_body("'top_logprobs': 2"), "'logprobs'"},
                 {chat_body("'logprobs': true, 'top_logprobs': 21"), "'top_logprobs'"},
                 {chat_body("'logit_bias': {'7x': 1}"), "'logit_bias'"},
                 {chat_body("'logit_bias': {'7': 101}"), "'logit_bias'"},
                 {chat_body("'logit_bias': [7]"), "'logit_bias'"},
                 {chat_body("'logit_bias': {'99999': 1}"), "token 99999"},
                 {chat_body("'response_format': {'type': 'yaml'}"), "'response_format'"},
                 {chat_body("'response_format': {'type': 'json_schema', 'schema': {'not': {}}}"),
                  "keyword 'not'"},
                 {chat_body("'temperature': 'hot'"), "'temperature'"},
                 {chat_body("'max_tokens': 99999999999"), "'max_tokens'"},
                 {chat_body("'stop': [1]"), "'stop'"},
                 {said("3"), "messages[0].role"},
                 {said("{'role': 'assistant', 'tool_calls': [{'function': {'name': 'f', "
                       "'arguments': '{'}}]}"),
                  "a call of f"},
                 {said(QByteArray("0,").repeated(500'000).toStdString()), "500,000 values"},
                 {chat_body(QByteArray("'a': 0,").repeated(1024).toStdString()), "1,024 keys"},
                 {said("{'role': 'user', 'content': [{'type': 'image_url'}]}"), "images"},
                 {said("{'role': 'user', 'content': '" + std::string(900, '#') + "'}"),
                  "the context has room for"}}) {
            const Answer answer = post(body);
            QCOMPARE(answer.status, 400);
            QCOMPARE(answer["error"]["type"], "invalid_request_error");
            SPILLWAY_VERIFY_MENTIONS(answer["error"]["message"].toString().toStdString(), cause);
        }
        QCOMPARE(post("{}", {}, "/v1/moderations")["error"]["code"], "unknown_url");
        QCOMPARE(answer_of(client().Get(chat_path)).status, 405);
    }

    void minus_one_means_no_seed_and_no_limit_and_template_variables_are_passed_on() {
        const ApiRequest asked = openai_chat.parse(
            json("{'messages': [{'role': 'user', 'content': null}], 'seed': -1, "
                 "'max_tokens': -1, 'reasoning_effort': 'low', "
                 "'chat_template_kwargs': {'enable_thinking': false, 'mood': 1}}"),
            {.request = chat_request(5), .sampling = {.seed = 7}});
        const Request& request = asked.request;
        QVERIFY(!asked.sampling.seed && !request.max_tokens);
        QVERIFY(request.chat.thinking == Thinking::Off && request.chat.effort == "low");
        QCOMPARE(request.chat.template_variables, json("{'mood':1}"));
    }

    void a_completions_prompt_has_control_tokens() {
        const Answer raw =
            post("{'prompt': '<|im_start|><|im_end|>', 'max_tokens': 0}", {}, "/v1/completions");
        QCOMPARE(raw["usage"]["prompt_tokens"], 3);
    }

    void the_other_routes_get_the_same_reply_and_count_its_prompt() {
        serve({.api_key = "k"});
        const httplib::Headers key{{"x-api-key", "k"}};
        const Answer message = post(chat_body(), key, "/v1/messages?beta=true");
        QCOMPARE(message["content"][0]["text"], expected_.text.c_str());
        QCOMPARE(message["stop_reason"], "max_tokens");
        const QList<Answer> events =
            post(chat_body("'max_tokens': 1, 'stream': true"), key, "/v1/messages").events();
        const int unread = events.first()["message"]["usage"]["input_tokens"].toInt();
        QVERIFY(unread > 0);
        QCOMPARE(events.at(events.size() - 2)["usage"]["input_tokens"], unread);
        const Answer response =
            post("{'input': 'Hello', 'seed': 7, 'max_output_tokens': 12}", key, "/v1/responses");
        QCOMPARE(response["output"][0]["content"][0]["text"], expected_.text.c_str());
        QCOMPARE(response["status"], "incomplete");

        const char* count = "/v1/messages/count_tokens";
        QCOMPARE(post(chat_body(), key, count)["input_tokens"], expected_.stats.prompt_tokens);
        const std::string beyond_context =
            "{'messages': [{'role': 'user', 'content': '" + std::string(900, '#') + "'}]}";
        QVERIFY(post(beyond_context, key, count)["input_tokens"].toInt() > 900);
        QCOMPARE(post(chat_body(), {}, count)["error"]["type"], "authentication_error");
        QCOMPARE(answer_of(client().Get("/health"))["status"], "ok");
    }

    void a_chat_beyond_the_context_is_cut_only_where_the_client_expects_it() {
        const std::string chat = "[{'role': 'user', 'content': '" + std::string(900, '#') +
                                 "'}, {'role': 'assistant', 'content': 'Seen'}, "
                                 "{'role': 'user', 'content': 'Hello'}]";
        const std::string body =
            "{'max_tokens': 1, 'max_output_tokens': 1, 'messages': " + chat + ", 'input': " + chat;
        QCOMPARE(post(body + "}")["usage"]["prompt_tokens_details"]["dropped_messages"], 2);
        for (const char* path : {"/v1/messages", "/v1/responses"}) {
            const Answer refusal = post(body + "}", {}, path);
            QCOMPARE(refusal.status, 400);
            SPILLWAY_VERIFY_MENTIONS(refusal.body.toStdString(), "prompt is too long");
        }
        QCOMPARE(post(body + ", 'truncation': 'auto'}", {}, "/v1/responses").status, 200);
    }

    void a_schema_is_met_on_every_route_and_guessing_does_not_change_the_reply() {
        const std::string schema =
            "'schema': {'type': 'object', 'properties': {'a': {'type': 'array', 'minItems': 9, "
            "'maxItems': 9, 'items': {'enum': ['ba be bi']}}, 'n': {'type': 'integer', 'minimum': "
            "10, 'maximum': 12}}, 'required': ['a', 'n']}";
        const std::string chat = chat_body(
            "'response_format': {'type': 'json_schema', 'json_schema': {" + schema + "}}");
        const std::string format = "{'format': {'type': 'json_schema', " + schema + "}}";
        const Answer plain = post(chat);
        QCOMPARE(plain.choice()["finish_reason"], "stop");
        const Answer value{200, plain.content().toUtf8()};
        QCOMPARE(value["a"].toArray().size(), 9);
        QCOMPARE(post(chat_body("'json_" + schema.substr(1)), {}, "/chat/completions").content(),
                 plain.content());
        QVERIFY(value["n"].toInt() >= 10 && value["n"].toInt() <= 12);
        QCOMPARE(
            post(chat_body("'output_config': " + format), {}, "/v1/messages")["content"][0]["text"],
            plain.content());
        QCOMPARE(post("{'input': 'Hello', 'seed': 7, 'text': " + format + "}", {},
                      "/v1/responses")["output"][0]["content"][0]["text"],
                 plain.content());

        LoadOptions guessing = load_;
        guessing.speculation = {.draft_model = load_.model, .nodes = 32};
        EngineClient engine;
        engine.load(guessing);
        const auto guessed = engine.generate(request_of(chat));
        QCOMPARE(guessed.text, plain.content().toStdString());
        QVERIFY(guessed.stats.tokens_per_pass > 1);
    }

    void every_route_takes_a_picture_as_data_and_none_by_its_address() {
        const std::string file = testing::sample_picture(30, 20);
        const std::string data = QByteArray::fromStdString(file).toBase64().toStdString();
        const std::string url = "'data:image/png;base64," + data + "'";
        const auto send = [&](const char* path, const char* list, const std::string& picture) {
            return post("{'seed': 7, 'max_tokens': 12, 'max_output_tokens': 12, '" +
                            std::string(list) + "': [{'role': 'user', 'content': [" + picture +
                            ", {'type': 'text', 'text': 'ba'}]}]}",
                        {}, path);
        };
        const auto chat = [&](const std::string& address) {
            return send(chat_path, "messages",
                        "{'type': 'image_url', 'image_url': {'url': " + address + "}}");
        };
        QVERIFY(chat(url).body.contains("cannot see pictures"));

        LoadOptions load = load_;
        load.model = testing::write_seeing_model(folder_.filePath("seeing").toStdString());
        testing::EngineClient engine;
        engine.load(load);
        Request request = chat_request(12);
        request.messages = {{"user", {}, {{Part::Kind::Image, file}, {.content = "ba"}}}};
        const QString expected = engine.generate(request).text.c_str();
        server_.reset();
        owner_.emplace().load(load);
        serve();

        QCOMPARE(chat(url).content(), expected);
        QCOMPARE(send("/v1/responses", "input",
                      "{'type': 'input_image', 'image_url': " + url +
                          "}")["output"][0]["content"][0]["text"],
                 expected);
        const std::string block =
            "{'type': 'image', 'source': {'type': 'base64', 'data': '" + data + "'}}";
        QCOMPARE(send("/v1/messages", "messages", block)["content"][0]["text"], expected);
        QCOMPARE(send("/v1/messages", "messages",
                      "{'type': 'tool_result', 'tool_use_id': 'a', 'content': [" + block + "]}")
                     .status,
                 200);

        const std::string own_address = "'" + server_->url() + "/models'";
        QVERIFY(chat(own_address).body.contains("images by address"));
        QVERIFY(chat("'data:image/png;base64,AAAA'").body.contains("PNG, JPEG or WebP"));
        QCOMPARE(chat(url.substr(0, 122) + "'").status, 400);
    }

    void embeddings_come_as_numbers_or_base64_and_a_long_text_is_refused() {
        const auto embed = [&](const std::string& fields) {
            return post('{' + fields + '}', {}, "/v1/embeddings");
        };
        QCOMPARE(embed("'input': 'a'")["error"]["code"], "no_embedding_model");
        const std::string path = folder_.filePath("bert.gguf").toStdString();
        testing::sample_embedders().at("bert").write(path);
        auto model = std::make_shared<EmbeddingModel>(path);
        serve({.embedding_model = [&] { return model; }});

        const std::vector<float> expected = model->embed("the b").values;
        const Answer both = embed("'input': ['a', 'the b']");
        QCOMPARE(both["data"][1]["embedding"][63].toDouble(), expected.at(63));
        QCOMPARE(both["usage"]["prompt_tokens"], 7);
        const Answer packed = embed("'input': 'the b', 'encoding_format': 'base64'");
        QCOMPARE(QByteArray::fromBase64(packed["data"][0]["embedding"].toString().toLatin1()),
                 QByteArray(reinterpret_cast<const char*>(expected.data()), 256));
        QCOMPARE(embed("'input': 'a', 'dimensions': 8")["data"][0]["embedding"].toArray().size(),
                 8);
        QCOMPARE(embed("'input': [[1, 2]]")["error"]["param"], "input");
        QCOMPARE(embed("'input': '" + std::string(99, ',') + "'")["error"]["code"],
                 "context_length_exceeded");
    }

    void a_reply_is_reasoning_if_the_template_opens_the_tag() {
        LoadOptions thinking = load_;
        thinking.chat_template = "{{ messages[0].content }}<think>\n";
        owner_->shared.engine().load(thinking);
        const Answer whole = post(chat_body());
        const QString reasoning = whole.choice()["message"]["reasoning_content"].toString();
        QVERIFY(!reasoning.isEmpty());
        QCOMPARE(whole.content(), "");
        QString streamed;
        for (const Answer& event : post(chat_body("'max_tokens': 12, 'stream': true")).events()) {
            streamed += event.choice()["delta"]["reasoning_content"].toString();
        }
        QCOMPARE(streamed, reasoning);
    }

    void a_failure_of_the_engine_is_a_500_or_the_last_event() {
        std::filesystem::last_write_time(load_.model,
                                         std::filesystem::last_write_time(load_.model) - 1h);
        QCOMPARE(post(chat_body()).status, 500);
        const Answer last = post(chat_body("'stream': true")).events().last();
        SPILLWAY_VERIFY_MENTIONS(last["error"]["message"].toString().toStdString(),
                                 "changed while");
    }
};

QTEST_GUILESS_MAIN(ServerTest)
#include "server_test.moc"
