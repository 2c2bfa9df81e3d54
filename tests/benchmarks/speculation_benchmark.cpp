// Measures speculation on real models. PROMPTS has a chat message on each line.
//
//   record MODEL PROMPTS TEMPERATURE > REPLIES
//       Writes the model's replies, as token ids.
//   replay DRAFT REPLIES NODES...
//       Tokens a pass for those replies. Speculation never changes a reply, so the draft alone can
//       tell how many passes it would have taken.
//   compare MODEL PROMPTS TEMPERATURE DRAFT|auto|lookup|self NODES [RESIDENT_LAYERS]
//       Runs with and without the drafter: speeds, and how often a token differs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>

#include "decode/draft/lookup_drafter.h"
#include "decode/draft/model_drafter.h"
#include "runtime/session.h"
#include "spillway/error.h"

using namespace spillway;

namespace {

constexpr int reply_tokens = 128;

std::vector<std::string> lines_of(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw Error("Cannot read " + path);
    std::vector<std::string> lines;
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
}

Request request_for(const std::string& prompt, float temperature, uint64_t seed) {
    return {.messages = {{"user", prompt}},
            .sampling = {.temperature = temperature, .seed = seed},
            .max_tokens = reply_tokens};
}

ReplyStats reply_to(Session& session, const Request& request) {
    return session.generate(request);
}

/// A line is the temperature, the seed, the length of the prompt, and all the tokens.
void record(const std::string& model, const std::string& prompts, float temperature) {
    Session session({.model = model});
    session.load();
    const text::ChatFormat format(session.model().gguf.metadata(), session.tokenizer(), {});
    for (uint64_t seed = 1; const std::string& prompt : lines_of(prompts)) {
        const Request request = request_for(prompt, temperature, seed);
        const std::vector<Token> start =
            format.prompt(request.messages, session.context().capacity()).tokens;
        std::cout << fmt::format("{} {} {} {} {}\n", temperature, seed++, start.size(),
                                 fmt::join(start, " "),
                                 fmt::join(reply_to(session, request).tokens, " "))
                  << std::flush;
    }
}

double replay(Session& session, const std::vector<std::string>& replies, int nodes,
              bool shares_noise) {
    Context& draft = session.context();
    LookupDrafter lookup;
    DraftExperience experience;
    ModelDrafter model(draft, draft.vocabulary_size(), "the draft", experience);
    model.set_costs(session.planner()->costs(), session.weights().placement());
    const TreeSizer sizer(nodes, PassTimes([](int) { return PassCost(); }), 0);
    double tokens = 0;
    int passes = 0;
    for (const std::string& reply : replies) {
        std::istringstream in(reply);
        float temperature = 0;
        uint64_t seed = 0;
        size_t known = 0;
        in >> temperature >> seed >> known;
        const std::vector<Token> text{std::istream_iterator<Token>(in), {}};
        Sampler sampler({.temperature = shares_noise ? temperature : 0, .seed = seed});

        // The prompt's pass yields the first token, and does not count.
        for (++known; known < text.size(); ++passes) {
            const std::span<const Token> rest = std::span(text).subspan(known);
            DraftTree tree(text[known - 1], 64);
            const DraftJob job{std::span(text).first(known), sampler, sizer, nodes};
            lookup.grow(tree, job);
            model.grow(tree, job);
            const std::vector<int> chosen = sizer.settle(tree, nodes, {});
            size_t count = 0;
            for (int node = 0; count < rest.size() && std::ranges::count(chosen, node) > 0;)
                node = tree.child(node, rest[count++]).value_or(-1);
            tree.learn(rest.first(count));
            known += count;
            tokens += static_cast<double>(count);
        }
    }
    return tokens / passes;
}

void replay_all(const std::string& draft, const std::string& path,
                std::span<const std::string> sizes) {
    Session session({.model = draft});
    session.load();
    const std::vector<std::string> replies = lines_of(path);
    for (const std::string& size : sizes) {
        std::cout << fmt::format("{} nodes: {:.2f} tokens a pass", size,
                                 replay(session, replies, std::stoi(size), true));
        if (std::stof(replies.at(0)) > 0) {
            std::cout << fmt::format(", {:.2f} without shared noise",
                                     replay(session, replies, std::stoi(size), false));
        }
        std::cout << '\n' << std::flush;
    }
}

std::vector<std::vector<Token>> run(const LoadOptions& options, const std::string& prompts,
                                    float temperature, const char* label) {
    Session session(options);
    session.load();
    std::vector<std::vector<Token>> replies;
    double tokens = 0;
    double seconds = 0;
    double passes = 0;
    for (const std::string& prompt : lines_of(prompts)) {
        const ReplyStats stats =
            reply_to(session, request_for(prompt, temperature, replies.size() + 1));
        replies.push_back(stats.tokens);
        if (stats.tokens.size() < 2) continue;
        const auto count = static_cast<double>(stats.tokens.size() - 1);
        tokens += count;
        seconds += count / stats.tokens_per_s;
        passes += count / stats.tokens_per_pass;
    }
    std::cout << fmt::format("{}: {:.2f} tokens/s, {:.2f} tokens a pass, on {}\n", label,
                             tokens / seconds, tokens / passes, session.device().info.name)
              << std::flush;
    return replies;
}

void compare(std::span<const std::string> arguments) {
    const float temperature = std::stof(arguments[2]);
    LoadOptions options{.model = arguments[0], .speculation = {DraftChoice::Off}};
    if (arguments.size() > 5) options.resident_layers = std::stoi(arguments[5]);
    const auto plain = run(options, arguments[1], temperature, "plain");

    options.speculation = {.nodes = std::stoi(arguments[4])};
    if (arguments[3] == "lookup") {
        options.speculation.draft = DraftChoice::Lookup;
    } else if (arguments[3] == "self") {
        options.speculation.draft = DraftChoice::Self;
    } else if (arguments[3] != "auto") {
        options.speculation.draft_model = arguments[3];
    }
    const auto drafted = run(options, arguments[1], temperature, "drafted");

    // After a first difference the two replies continue different texts.
    ptrdiff_t agreed = 0;
    int differed = 0;
    for (size_t i = 0; i < plain.size(); ++i) {
        agreed += std::ranges::mismatch(plain[i], drafted[i]).in1 - plain[i].begin();
        differed += plain[i] == drafted[i] ? 0 : 1;
    }
    std::cout << fmt::format("{} tokens agreed, and {} differed\n", agreed, differed);
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> all(argv + 1, argv + argc);
    const std::string command = all.empty() ? "" : all[0];
    if (command == "record" && all.size() == 4) {
        record(all[1], all[2], std::stof(all[3]));
    } else if (command == "replay" && all.size() >= 4) {
        replay_all(all[1], all[2], std::span(all).subspan(3));
    } else if (command == "compare" && all.size() >= 6) {
        compare(std::span(all).subspan(1));
    } else {
        std::cerr << "The top of speculation_benchmark.cpp says how to call it.\n";
        return 2;
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
