// The commands that write replies.
#include <spdlog/fmt/fmt.h>

#include <iostream>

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

/// Says what the reply itself does not show.
void comment_on(const ReplyStats& stats) {
    if (stats.dropped_messages > 0) {
        tell(fmt::format("The {} oldest messages no longer fit in the context.",
                         stats.dropped_messages));
    }
    if (stats.stop_reason == StopReason::ContextFull) {
        tell("The reply filled the context. Raise it with -c.");
    }
    if (stats.is_lossy()) {
        tell(fmt::format(
            "This reply is lossy: {} layers skipped, {} early exits, {} layers requantised.",
            stats.skipped_layers, stats.early_exits, stats.requantized_layers));
    }
    if (is_terminal(stderr)) tell(speed_text(stats));
}

Reply stream_reply(Session& session, const Request& request) {
    Reply reply = session.reply(request, print_model_text);
    print("\n");
    comment_on(reply.stats);
    return reply;
}

}  // namespace

void run_command(const Arguments& arguments) {
    Request request = opening_request(arguments);
    if (arguments.raw) {
        request.raw_prompt = arguments.prompt;
    } else {
        request.messages.push_back({"user", arguments.prompt});
    }

    Session session;
    session.load(options_with_template(arguments));
    if (arguments.json) {
        const Reply reply = session.reply(request, [](std::string_view /*text*/) {});
        print(reply_json(reply.text, reply.stats, session.plan()));
    } else {
        stream_reply(session, request);
    }
}

void chat_command(const Arguments& arguments) {
    Session session;
    session.load(options_with_template(arguments));
    Request request = opening_request(arguments);
    const bool interactive = is_terminal(stdin);
    if (interactive) tell("Enter sends, Ctrl-C stops a reply, and Ctrl-D leaves.");

    while (true) {
        if (interactive) std::cerr << "\n> ";
        std::string line;
        if (!std::getline(std::cin, line)) break;
        if (line.empty()) continue;
        request.messages.push_back({"user", line});
        try {
            request.messages.push_back({"assistant", stream_reply(session, request).text});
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
    // First, so that a port in use is reported before a long load.
    const server::Server server(session.shared(), options);
    session.load(options_with_template(arguments));
    Session::await_interrupt([&] {
        print(server.url() + '\n');
        if (is_terminal(stderr)) tell("Serving at that address until Ctrl-C.");
    });
}

}  // namespace spillway::cli
