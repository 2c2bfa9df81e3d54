#include "arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <limits>
#include <sstream>

#include "commands.h"
#include "option_values.h"
#include "pull.h"
#include "spelling.h"

namespace spillway::cli {
namespace {

/// Turns an option's text into its value. Throws CLI::ValidationError saying what it wants.
using Reader = std::function<void(const std::string&)>;

[[noreturn]] void reject(const std::string& text, const std::string& wanted) {
    throw CLI::ValidationError("needs " + wanted + ", not '" + text + "'");
}

template <class Target, class Number>
Reader number(Target& target, Number least, Number most = std::numeric_limits<Number>::max()) {
    return [&target, least, most](const std::string& text) {
        const auto value = parse_number<Number>(text);
        if (value && *value >= least && *value <= most) {
            target = *value;
            return;
        }
        std::ostringstream wanted;
        wanted << (std::is_integral_v<Number> ? "a whole number from " : "a number from ") << least;
        if (most < std::numeric_limits<Number>::max()) wanted << " to " << most;
        reject(text, wanted.str());
    };
}

template <class Target>
Reader text(Target& target) {
    return [&target](const std::string& value) { target = value; };
}

template <class Target>
Reader byte_size(Target& target) {
    return [&target](const std::string& size) {
        const std::optional<uint64_t> bytes = parse_byte_size(size);
        if (!bytes) reject(size, "a size such as 512M or 24G");
        target = *bytes;
    };
}

Reader device_name(LoadOptions& target) {
    return [&target](const std::string& name) {
        const std::optional<DeviceName> parsed = parse_device(name);
        if (!parsed) reject(name, device_names);
        target.device = parsed->device;
        target.card = parsed->card;
    };
}

Reader layer_count(std::optional<int>& target) {
    return [&target](const std::string& count) {
        if (count == "auto") return;
        target = parse_number<int>(count);
        if (target.value_or(-1) < 0) reject(count, "a number of layers or auto");
    };
}

/// Auto is 0.
Reader reply_count(int& target) {
    return [&target](const std::string& count) {
        if (count == "auto") return;
        target = parse_number<int>(count).value_or(0);
        if (target < 1) reject(count, "a number of replies or auto");
    };
}

/// -1 is no limit.
Reader token_limit(std::optional<int>& target) {
    return [&target](const std::string& count) {
        if (count != "-1") number(target, 0)(count);
    };
}

Reader token_list(std::vector<Token>& target) {
    return [&target](const std::string& list) {
        std::istringstream items(list + ",");
        for (std::string item; std::getline(items >> std::ws, item, ',');) {
            const Token token = parse_number<Token>(item).value_or(-1);
            if (token < 0) reject(list, "token ids such as 1,2,3");
            target.push_back(token);
        }
    };
}

/// One command and its options, which fill `arguments`.
class Command {
public:
    Command(CLI::App& program, Arguments& arguments, const std::string& name,
            void (*function)(const Arguments&), const std::string& help)
        : app_(program.add_subcommand(name, help)), arguments_(arguments) {
        app_->callback([&arguments, function] { arguments.command = function; });
        flag("--verbose", arguments.verbose, "Log what the engine does");
    }

    CLI::Option* option(const std::string& names, const std::string& kind, Reader read,
                        const std::string& help) {
        return app_->add_option(names)->description(help)->type_name(kind)->each(std::move(read));
    }
    /// An option that takes one of at least two names.
    template <class Value>
    void choice(const std::string& names, Value& target,
                const std::vector<std::pair<std::string, Value>>& values, const std::string& help) {
        std::string kind = values.front().first;
        std::string wanted = kind;
        for (size_t at = 1; at < values.size(); ++at) {
            kind += '|' + values[at].first;
            wanted += (at + 1 < values.size() ? ", " : " or ") + values[at].first;
        }
        const auto read = [&target, values, wanted](const std::string& name) {
            const auto found = std::find_if(values.begin(), values.end(),
                                            [&](const auto& value) { return value.first == name; });
            if (found == values.end()) reject(name, wanted);
            target = found->second;
        };
        option(names, kind, read, help);
    }
    CLI::Option* flag(const std::string& names, bool& target, const std::string& help) {
        return app_->add_flag(names, target, help);
    }

    CLI::Option* model() {
        return option("-m,--model", "FILE", text(arguments_.load.model),
                      "The GGUF file, or a name that list shows");
    }
    CLI::Option* text_file() {
        return option("-f,--file", "FILE", text(arguments_.input), "A plain text file");
    }
    void template_file() {
        option("--template-file", "FILE", text(arguments_.template_file),
               "A Jinja chat template to use in place of the model's");
    }
    void embedding_model() {
        option("--embedding-model", "FILE", text(arguments_.embedding_model),
               "A BERT-family GGUF, which compares texts by their meaning");
    }
    /// The command itself then checks that it has one model or the other.
    void allow_only_embeddings() {
        embedding_model();
        app_->parse_complete_callback({});
    }
    CLI::Option* attachments() {
        embedding_model();
        const auto add = [&files = arguments_.attachments](const std::string& file) {
            files.emplace_back(file);
        };
        return option("--attach", "FILE", add,
                      "A document, a folder of them or a picture; may be repeated")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
    void json() { flag("--json", arguments_.json, "Print the result as JSON"); }
    void hardware() {
        option("--device", "auto|cuda[:N]|cpu", device_name(arguments_.load), "Where to compute");
        choice("--io", arguments_.load.io,
               {{"auto", IoChoice::Auto},
                {"uring", IoChoice::Uring},
                {"pread", IoChoice::Pread},
                {"gds", IoChoice::Gds}},
               "How to read the layers on disk");
    }

    void load_options() {
        LoadOptions& load = arguments_.load;
        CLI::Option* file = model();
        CLI::Option* link = option("--hf-repo", "REPO[:QUANT]", text(arguments_.hub_link),
                                   "Also -hf. A model on Hugging Face, downloaded if need be");
        link->excludes(file);
        app_->parse_complete_callback([file, link] {
            if (file->empty() && link->empty()) throw CLI::RequiredError("--model");
        });
        hardware();
        option("--resident-layers,--n-gpu-layers", "N|auto", layer_count(load.resident_layers),
               "Layers that stay on the device; the rest stream");
        option("--vram-budget", "SIZE", byte_size(load.vram_budget_bytes),
               "The most VRAM to use, such as 24G");
        option("--ram-budget", "SIZE", byte_size(load.ram_budget_bytes), "The most RAM to use");
        option("-c,--context,--ctx-size", "N", number(load.context_tokens, 0),
               "A fixed context, in tokens; by default it grows as needed");
        choice("--kv-type", load.kv_type, {{"f16", KvType::F16}, {"q8_0", KvType::Q8_0}},
               "The format of the KV cache");
        option("-t,--threads", "N", number(load.threads, 0), "CPU threads");
        choice("--cpu-assist", load.cpu_assist, {{"auto", true}, {"off", false}},
               "Let the CPU compute a share of the weights in RAM");
        choice("--draft", load.speculation.draft,
               {{"auto", DraftChoice::Auto},
                {"off", DraftChoice::Off},
                {"lookup", DraftChoice::Lookup},
                {"self", DraftChoice::Self}},
               "What guesses the tokens that each pass checks");
        option("--draft-model,--model-draft", "FILE", text(load.speculation.draft_model),
               "A small model of the same family, or a draft head, to guess with");
        option("--draft-nodes", "N", number(load.speculation.nodes, 0, Speculation::max_nodes),
               "Tokens that each pass checks; 0 for as many as pay");
        option("--skip-threshold", "X", number(load.shortcuts.skip_threshold, 0.0F, 1.0F),
               "Lossy: skip streamed layers whose input and output have this cosine");
        option("--early-exit", "X", number(load.shortcuts.early_exit, 0.0F, 1.0F),
               "Lossy: end a pass at a late layer whose input and output have this cosine");
        flag("--requant-q4k", load.shortcuts.requant_q4k,
             "Lossy: hold layers that stream from RAM as Q4_K");
    }

    void reply_options() {
        Request& request = arguments_.request;
        server::SamplingChoices& sampling = arguments_.sampling;
        load_options();
        LoadOptions& load = arguments_.load;
        option("--parallel", "N|auto", reply_count(load.parallel),
               "The most replies that share a pass");
        option("--prompt-cache", "DIR", text(load.prompt_cache),
               "Keep prompts in this folder, so that none is read twice");
        option("--prompt-cache-size", "SIZE", byte_size(load.prompt_cache_bytes),
               "The most that the folder may take; 16G by default");
        template_file();
        option("--mmproj", "FILE", text(arguments_.load.projector),
               "The projector for pictures; by default one beside the model");
        option("--system", "TEXT", text(arguments_.system), "The system prompt");
        choice("--thinking", request.chat.thinking,
               {{"auto", Thinking::Auto}, {"on", Thinking::On}, {"off", Thinking::Off}},
               "Whether the model reasons first, if its template has that switch");
        std::vector<std::pair<std::string, std::string>> efforts;
        for (const char* name : {"none", "minimal", "low", "medium", "high", "xhigh", "max"})
            efforts.emplace_back(name, name);
        choice("--effort", request.chat.effort, efforts,
               "How long it reasons; the template's nearest is taken");
        option("-n,--max-tokens,--n-predict", "N", token_limit(request.max_tokens),
               "The longest reply");
        option("--temp", "X", number(sampling.temperature, 0.0F), "Temperature; 0 is greedy");
        option("--top-k", "N", number(sampling.top_k, 0), "Keep the N likeliest tokens; 0 for all");
        option("--top-p", "X", number(sampling.top_p, 0.0F, 1.0F),
               "Keep the likeliest tokens that add up to X");
        option("--min-p", "X", number(sampling.min_p, 0.0F, 1.0F),
               "Drop tokens less than X times as likely as the best");
        option("--repeat-penalty", "X", number(sampling.repeat_penalty, 0.01F),
               "Make recent tokens less likely by a factor; 1 is off");
        option("--presence-penalty", "X", number(sampling.presence_penalty, -100.0F, 100.0F),
               "Subtract X from the logit of a recent token");
        option("--frequency-penalty", "X", number(sampling.frequency_penalty, -100.0F, 100.0F),
               "Subtract X for each recent use of a token");
        option("--json-schema", "JSON", text(request.json_schema),
               "Hold each reply to this JSON Schema");
        option("--seed", "N", number(sampling.seed, uint64_t{0}),
               "Makes replies repeatable, on a GPU but for near ties");
        const auto add_stop = [&request](const std::string& stop) {
            request.stop_strings.push_back(stop);
        };
        option("--stop", "TEXT", add_stop, "End the reply before this text; may be repeated")
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }

private:
    CLI::App* app_;
    Arguments& arguments_;
};

void add_reply_commands(CLI::App& program, Arguments& arguments) {
    Command run(program, arguments, "run", run_command, "Write one reply");
    run.option("-p,--prompt", "TEXT", text(arguments.prompt),
               "What to reply to, after any piped text");
    run.reply_options();
    run.attachments();
    run.flag("--raw", arguments.raw, "Continue the prompt as it stands, with no chat template")
        ->excludes("--system", "--template-file", "--attach");
    run.json();

    Command chat(program, arguments, "chat", chat_command, "Chat in the terminal");
    chat.reply_options();
    chat.attachments();

    Command passages(program, arguments, "passages", passages_command,
                     "Print the passages that a question would be given");
    passages.attachments()->required();
    passages.option("-p,--prompt", "TEXT", text(arguments.prompt), "The question")->required();
    passages.option("--top", "N", number(arguments.top, 1), "How many; a chat gets 8");
    passages.json();

    server::ServerOptions& server = arguments.server;
    Command serve(program, arguments, "serve", serve_command,
                  "Serve OpenAI's and Anthropic's APIs");
    serve.reply_options();
    serve.allow_only_embeddings();
    serve.option("--host", "ADDRESS", text(server.host), "Where to listen; loopback by default");
    serve.option("--port", "N", number(server.port, 0, 65535), "The port; 0 takes a free one");
    serve.option("--api-key", "KEY", text(server.api_key), "The key that clients must send")
        ->envname("SPILLWAY_API_KEY");
    serve
        .option("--allow", "NAME,...", text(server.allowed),
                "Further Host names and origins to accept")
        ->envname("SPILLWAY_API_ALLOW");
}

void add_model_commands(CLI::App& program, Arguments& arguments) {
    Command(program, arguments, "list", list_command, "List the library's models").json();

    Command(program, arguments, "pull", pull_command, "Download a model from Hugging Face")
        .option("model", "REPO[:QUANT]", text(arguments.hub_link), "Its name there, or a link")
        ->required();

    Command info(program, arguments, "info", info_command, "Describe a model and its placement");
    info.load_options();
    info.json();

    Command tokenize(program, arguments, "tokenize", tokenize_command, "Print a text's token ids");
    tokenize.model()->required();
    tokenize.text_file()->required();
    tokenize.flag("--no-bos", arguments.no_bos, "Leave out the beginning-of-text token");

    Command prompt(program, arguments, "template", template_command, "Print the prompt for a chat");
    prompt.model();
    prompt.template_file();
    prompt.option("--messages", "FILE", text(arguments.input), "A JSON array of messages")
        ->required();

    Command logits(program, arguments, "logits", logits_command,
                   "Write the logits for some tokens");
    logits.load_options();
    logits.option("--tokens", "1,2,3", token_list(arguments.tokens), "Token ids")->required();
    logits
        .option("-o,--output", "FILE", text(arguments.output), "Gets a row of F32 for each token")
        ->required();
}

void add_measuring_commands(CLI::App& program, Arguments& arguments) {
    Command perplexity(program, arguments, "perplexity", perplexity_command,
                       "Measure how well a model predicts a text");
    perplexity.load_options();
    perplexity.text_file()->required();
    perplexity.option("--chunks", "N", number(arguments.chunks, 1), "Stop after N contexts");
    perplexity.json();

    BenchOptions& options = arguments.bench;
    Command bench(program, arguments, "bench", bench_command, "Measure a model's speed");
    bench.load_options();
    bench.option("-p,--prompt-tokens", "N", number(options.prompt_tokens, 0),
                 "Tokens to prefill; 0 skips the phase");
    bench.option("-n,--decode-tokens", "N", number(options.decode_tokens, 0),
                 "Tokens to decode; 0 skips the phase");
    bench.option("-d,--depth", "N", number(options.depth_tokens, 0), "Tokens already in context");
    bench.option("--repeats", "N", number(options.repeats, 1), "Times to run each phase");
    bench.option("--trace", "FILE", text(options.trace), "Gets a timeline that Perfetto opens");
    bench.flag("--unrelated", options.unrelated, "No token sees another, so that experts vary");
    bench.option("--routes", "FILE", text(options.routes), "Recorded choices of experts to replay");
    bench.json();

    Command probe(program, arguments, "probe", probe_command, "Measure this machine's links");
    probe.option("path", "PATH", text(arguments.input), "A file or folder on the disk to measure");
    probe.hardware();
}

void require_known_command(CLI::App& program, const std::string& typed) {
    std::vector<std::string> names;
    for (const CLI::App* command : program.get_subcommands({}))
        names.push_back(command->get_name());
    if (typed.starts_with('-') || std::ranges::count(names, typed) > 0) return;
    throw UsageError("The command '" + typed + "' is unknown; the nearest is '" +
                     nearest_name(typed, names) + "'");
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
    Arguments arguments;
    CLI::App program("Runs GGUF models, even those larger than the graphics card.", "spillway-cli");
    program.set_version_flag("--version", "spillway-cli " SPILLWAY_VERSION);
    program.require_subcommand(0, 1);
    add_reply_commands(program, arguments);
    add_model_commands(program, arguments);
    add_measuring_commands(program, arguments);
    std::vector<std::string> words = with_our_spellings({argv + std::min(argc, 1), argv + argc});
    if (!words.empty()) require_known_command(program, words[0]);
    try {
        std::ranges::reverse(words);  // As the parser wants them.
        program.parse(words);
    } catch (const CLI::Success& request_for_help) {
        program.exit(request_for_help);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw UsageError(error.what());
    }
    if (arguments.command == nullptr) throw UsageError("A command is required");
    arguments.load.model = model_named(arguments.load.model);
    arguments.load.speculation.draft_model = model_named(arguments.load.speculation.draft_model);
    if (!arguments.hub_link.empty() && arguments.command != pull_command)
        arguments.load.model = model_from_hub(arguments.hub_link);
    return arguments;
}

}  // namespace spillway::cli
