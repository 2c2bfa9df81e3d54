// The commands that write replies.
#include <spdlog/fmt/fmt.h>

#include <iostream>
#include <utility>

#include "attachments.h"
#include "commands.h"
#include "files.h"
#include "reports.h"
#include "session.h"
#include "terminal.h"

namespace spillway::cli {
namespace {

LoadOptions options_with_template(const Arguments& arguments) {
    LoadOptions options = arguments.load;
    options.chat_template = read_template(arguments.template_file);
    return options;
}

Request opening_request(const Arguments& arguments) {
    Request request = arguments.request;
    if (arguments.system) request.messages.push_back({"system", *arguments.system});
    return request;
}

/// Loads the model, and returns what the options ask of each of its replies.
Request load_for_replies(Session& session, const Arguments& arguments, const LoadOptions& load) {
    session.load(load);
    const ThinkingSupport& support = session.loaded().thinking;
    Request request = opening_request(arguments);
    if (request.chat.thinking != Thinking::Auto && !support.has_switch)
        tell("Warning: The model's template has no switch for thinking.");
    const bool is_switch = request.chat.effort == "none" && support.has_switch;
    if (!request.chat.effort.empty() && support.efforts.empty() && !is_switch)
        tell("Warning: The model's template has no levels of effort.");
    request.sampling = arguments.sampling.over(session.loaded().model.sampling);
    return request;
}

/// Says what the reply itself does not show.
void comment_on(const ReplyStats& stats) {
    if (stats.dropped_messages > 0) {
        tell(fmt::format("The {} oldest messages no longer fit in the context.",
                         stats.dropped_messages));
    }
    if (stats.stop_reason == StopReason::ContextFull) {
        tell("The reply filled the context.");
    }
    if (stats.is_lossy()) {
        tell(fmt::format(
            "This reply is lossy: {} layers skipped, {} early exits, {} layers requantised.",
            stats.skipped_layers, stats.early_exits, stats.requantized_layers));
    }
    if (is_terminal(stderr)) tell(speed_text(stats));
}

/// A terminal shows reasoning faintly, apart from the answer. A pipe gets what the model wrote.
Reply stream_reply(Session& session, const Request& request) {
    bool after_reasoning = false;
    Reply reply = session.reply(request, [&](const event::Text& written) {
        if (!is_terminal(stdout)) return print(written.text);
        for (const Part& part : written.parts) {
            const bool is_reasoning = part.kind == Part::Kind::Reasoning;
            if (std::exchange(after_reasoning, is_reasoning) && !is_reasoning) print("\n\n");
            if (is_reasoning) print("\x1b[2m");
            print_model_text(part.content);
            if (is_reasoning) print("\x1b[22m");
        }
    });
    print("\n");
    comment_on(reply.stats);
    return reply;
}

}  // namespace

void run_command(const Arguments& arguments) {
    std::string text = read_piped_text(!arguments.prompt);
    if (text.empty() && !arguments.prompt) throw UsageError("--prompt or piped text is required");
    if (arguments.prompt && !text.empty()) text += text.ends_with('\n') ? "\n" : "\n\n";
    text += arguments.prompt.value_or("");

    Attachments attachments(arguments);
    Session session;
    Request request = load_for_replies(session, arguments, options_with_template(arguments));
    if (arguments.raw) {
        request.raw_prompt = text;
    } else {
        request.messages.push_back({"user", text});
        request.messages = attachments.added_to(request.messages, session.loaded());
    }
    if (arguments.json) {
        const Reply reply = session.reply(request, [](const event::Text& /*text*/) {});
        print(reply_json(reply.text, reply.parts, reply.stats, session.loaded().plan));
    } else {
        stream_reply(session, request);
    }
}

void chat_command(const Arguments& arguments) {
    Attachments attachments(arguments);
    Session session;
    Request request = load_for_replies(session, arguments, options_with_template(arguments));
    attachments.require_seen_by(session.loaded());
    const bool interactive = is_terminal(stdin);
    if (interactive) tell("Enter sends, Ctrl-C stops a reply, and Ctrl-D leaves.");

    while (true) {
        if (interactive) std::cerr << "\n> ";
        const std::optional<std::string> line = read_line();
        if (!line) break;
        if (line->empty()) continue;
        request.messages.push_back({"user", *line});
        try {
            Request briefed = request;
            briefed.messages = attachments.added_to(request.messages, session.loaded());
            request.messages.push_back({"assistant", {}, stream_reply(session, briefed).parts});
        } catch (const Error& error) {
            // A person can try another message; a script's later lines assume this one.
            if (!interactive) throw;
            tell(error.what());
            request.messages.pop_back();
        }
    }
    if (interactive) std::cerr << '\n';
}

void serve_command(const Arguments& arguments) {
    Session session;
    server::ServerOptions options = arguments.server;
    options.defaults = opening_request(arguments);
    options.sampling = arguments.sampling;
    std::shared_ptr<const EmbeddingModel> embedder = open_embedding_model(arguments);
    options.embedding_model = [embedder] { return embedder; };
    // A template may come from a pipe, so it is read only once.
    LoadOptions load = options_with_template(arguments);
    const bool chats = !load.model.empty();
    if (!chats && !embedder) throw UsageError("--model is required");
    if (chats) {
        load.model = inspect_model(load.model).path;
        options.library = [load] { return offered_models(load); };
        session.shared().fall_back_on(load);
    }
    options.is_healthy_without_model = !chats;
    // First, so that a port in use is reported before a long load.
    const server::Server server(session.shared(), options);
    if (chats) load_for_replies(session, arguments, load);
    Session::await_interrupt([&] {
        print(server.url() + '\n');
        if (is_terminal(stderr)) tell("Serving at that address until Ctrl-C.");
    });
}

}  // namespace spillway::cli
