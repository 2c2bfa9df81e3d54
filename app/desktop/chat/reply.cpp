#include "desktop/chat/reply.h"

#include <QPointer>

#include "desktop/chat/prompt.h"
#include "desktop/common/wording.h"
#include "store/tool_calls.h"

namespace spillway::desktop {
namespace {

constexpr std::chrono::milliseconds draw_interval(33);
constexpr std::chrono::milliseconds commit_interval(800);
constexpr std::chrono::milliseconds stop_patience(100);
/// Trusted tools would let a model go round in circles for ever.
constexpr int most_rounds = 25;

qsizetype bytes_of(const std::vector<Part>& parts) {
    qsizetype bytes = 0;
    for (const Part& part : parts) bytes += std::ssize(part.content);
    return bytes;
}

double seconds_on(const QElapsedTimer& clock) {
    return static_cast<double>(clock.nsecsElapsed()) / 1e9;
}

store::Ending ending_for(StopReason reason) {
    if (reason == StopReason::Cancelled) return store::Ending::Stopped;
    if (reason == StopReason::ContextFull) return store::Ending::OutOfRoom;
    if (reason == StopReason::TokenLimit) return store::Ending::AtLimit;
    return store::Ending::Complete;
}

}  // namespace

Reply::Reply(const ReplyServices& services, std::shared_ptr<store::Chat> chat, QObject* parent)
    : QObject(parent), services_(services), chat_(std::move(chat)), id_(chat_->header.leaf) {
    services.link.subscribe(this, &Reply::on_progress);
    services.link.subscribe(this, &Reply::on_text);
    services.link.subscribe(this, &Reply::on_finished);
    services.link.subscribe(this, &Reply::on_failed);
    connect(&remote_, &EndpointClient::wrote, this, &Reply::on_remote_parts);
    connect(&remote_, &EndpointClient::finished, this, &Reply::on_remote_finished);
    connect(&remote_, &EndpointClient::failed, this, &Reply::fail);
    connect(&services.session, &ModelSession::leaving, this, [this] {
        if (endpoint_ || has_ended_) return;
        message().details.error = "Stopped, because the model or its settings changed.";
        stop();
    });
    connect(&services.storage, &Storage::settling, this, [this] {
        if (!has_ended_) commit();
    });
    stop_timer_.setSingleShot(true);
    stop_timer_.callOnTimeout(this, &Reply::abandon);
    draw_timer_.setSingleShot(true);
    draw_timer_.callOnTimeout(this, &Reply::draw);
    commit_timer_.setSingleShot(true);
    commit_timer_.callOnTimeout(this, &Reply::commit);

    const Remotes& remotes = services.remotes;
    if (remotes.in_use()) endpoint_ = *remotes.current();
    store::close_calls(message().parts, store::unrecorded_result);
    message().ending = store::Ending::Cut;
    message().details.model = endpoint_ ? remotes.name() : services.session.name();
    message().details.remote_host = remotes.host();
    message().details.error.clear();
    show_all();
    std::vector<store::ChatMessage> unsaved{message()};
    if (chat_->messages.contains(message().parent))
        unsaved.push_back(chat_->messages[message().parent]);
    services.storage.save(chat_->header, unsaved);
    ask_when_ready();
}

Reply::~Reply() {
    briefing_stop_.request_stop();
    if (!has_ended_) commit();
}

Writing Reply::writing() const {
    const bool is_asking = call_ != nullptr && call_->is_asking();
    return {id_, shown_bytes_, is_asking ? call_->server() : QString()};
}

void Reply::ask_when_ready() {
    services_.storage.after_writes([this, alive = QPointer(this)] {
        if (!alive || has_ended_) return;
        if (!services_.toolbox.settled()) set_status("Waiting for the tools to start");
        services_.toolbox.when_settled(this, [this] { ask(); });
    });
}

void Reply::ask() {
    if (has_ended_) return;
    Request request = services_.session.request_for(chat_->header.settings, !endpoint_);
    request.chat.tools = services_.toolbox.tools();
    request.chat_id = std::to_string(chat_->header.id);
    const auto has_attachments = [](const store::ChatMessage* each) {
        return !each->attachments.isEmpty();
    };
    const auto branch = chat_->branch(id_);
    if (std::ranges::any_of(branch, has_attachments)) return brief(request, branch);
    for (const store::ChatMessage* each : branch)
        std::ranges::move(prompt_messages(*each), std::back_inserter(request.messages));
    send(request);
}

void Reply::brief(const Request& request, std::span<const store::ChatMessage* const> branch) {
    constexpr int assumed_remote_tokens = 32'768;
    const ModelSession& session = services_.session;
    if (!endpoint_ && session.loading()) {
        connect(&session, &ModelSession::changed, this, &Reply::ask, Qt::SingleShotConnection);
        return set_status("Waiting for the model to load");
    }
    if (!endpoint_ && !session.ready()) return fail("No model is loaded.");
    Briefings::Order order{request.messages, {}, {{}, assumed_remote_tokens}};
    for (const store::ChatMessage* each : branch) order.branch.push_back(*each);
    if (!endpoint_) {
        order.audience = {session.model().path, session.max_context_tokens()};
        order.sees = session.why_no_pictures().isEmpty();
    }
    set_status("Going through the attachments");
    services_.briefings.prepare(
        std::move(order), briefing_stop_.get_token(),
        [this](const QString& doing, double share) { set_status(doing, share); },
        [this, request](const Briefed& briefed) {
            if (!briefed.problem.isEmpty()) return fail(briefed.problem);
            briefed_ = briefed;
            message().details.briefing = briefed.note;
            message().details.sources = briefed.passages;
            Request full = request;
            full.messages = std::move(briefed_.messages);
            send(full);
            emit stepped();
        });
}

void Reply::send(const Request& request) {
    ++rounds_;
    earlier_parts_ = message().parts;
    earlier_shortcuts_ = message().details.shortcuts;
    reply_clock_.start();
    prompt_clock_.invalidate();
    if (endpoint_) {
        remote_.generate(*endpoint_, request);
        return set_status("Waiting for " + host_of(*endpoint_));
    }
    job_ = services_.link.engine().generate(request);
    if (services_.session.loading()) return set_status("Waiting for the model to load");
    const std::optional<event::Loaded> loaded = services_.link.shared().loaded();
    if (loaded && loaded->parallel == 1 && services_.link.shared().requests() > 0)
        return set_status("Waiting for another program's reply");
    set_status("Reading the prompt", 0);
}

void Reply::stop() {
    if (!job_) return abandon();
    services_.link.engine().cancel(*job_);
    if (!stop_timer_.isActive()) stop_timer_.start(stop_patience);
}

void Reply::abandon() {
    if (has_ended_) return;
    if (job_) services_.link.engine().cancel(*job_);
    remote_.cancel();
    end(store::Ending::Stopped);
}

void Reply::decide(ToolRunner::Verdict verdict) {
    if (call_ == nullptr) return;
    call_->decide(verdict);
    set_status(call_->status());
    emit stepped();
}

void Reply::on_progress(const event::PromptProgress& progress) {
    if (progress.job != job_ || progress.total_tokens == 0) return;
    if (!prompt_clock_.isValid()) prompt_clock_.start();
    const double share = static_cast<double>(progress.done_tokens) / progress.total_tokens;
    const double elapsed_s = seconds_on(prompt_clock_);
    QString status = "Reading " + counted(progress.total_tokens, "token");
    if (elapsed_s > 1 && share > 0 && share < 1) {
        status += QString(", about %1 left").arg(time_left_text(elapsed_s * (1 - share) / share));
    }
    set_status(status, share);
}

void Reply::on_text(const event::Text& text) {
    if (text.job != job_) return;
    // Only the end of a reply says which shortcuts it took, and a reply may never get there.
    if (!status_.isEmpty())
        mark_shortcuts(store::shortcut_names(services_.session.options().shortcuts));
    append_parts(message().parts, text.parts);
    on_growth();
}

void Reply::on_remote_parts(const std::vector<Part>& parts) {
    message().parts = earlier_parts_;
    append_parts(message().parts, parts);
    on_growth();
}

void Reply::on_growth() {
    pacer_.grow(bytes_of(message().parts), Seconds(seconds_on(reply_clock_)));
    if (!status_.isEmpty()) {
        message().details.first_token_s = seconds_on(reply_clock_);
        set_status({});
    }
    if (!draw_timer_.isActive()) draw_timer_.start(draw_interval);
    if (!commit_timer_.isActive()) commit_timer_.start(commit_interval);
}

void Reply::draw() {
    const qsizetype length = pacer_.shown(Seconds(seconds_on(reply_clock_)));
    if (length < bytes_of(message().parts)) draw_timer_.start(draw_interval);
    if (std::exchange(shown_bytes_, length) != length) emit grew();
}

void Reply::show_all() {
    draw_timer_.stop();
    shown_bytes_ = bytes_of(message().parts);
    pacer_ = Pacer(shown_bytes_);
}

void Reply::mark_shortcuts(const QStringList& names) {
    message().details.shortcuts = earlier_shortcuts_ + names;
    message().details.shortcuts.removeDuplicates();
}

void Reply::on_finished(const event::Finished& finished) {
    if (finished.job != job_) return;
    const ReplyStats& stats = finished.stats;
    store::ReplyDetails& details = message().details;
    if (!stats.tokens.empty()) {
        details.tokens_per_s = stats.tokens_per_s;
        details.first_token_s = stats.time_to_first_token.count();
        details.tokens_per_pass = stats.tokens_per_pass;
        mark_shortcuts(store::shortcut_names(stats));
    }
    // The last token of a reply that fills the context was never read back into it.
    details.context_tokens = std::min(stats.prompt_tokens + static_cast<int>(stats.tokens.size()),
                                      services_.session.max_context_tokens());
    details.dropped_messages = stats.dropped_messages;
    end_round(ending_for(stats.stop_reason));
}

void Reply::on_failed(const event::Failed& failed) {
    if (failed.job == job_) fail(QString::fromStdString(failed.message));
}

void Reply::on_remote_finished(const ReplyStream::Outcome& outcome) {
    constexpr double shortest_timed_s = 0.05;  // Any quicker, and the reply came all at once.
    store::ReplyDetails& details = message().details;
    const double writing_s = seconds_on(reply_clock_) - details.first_token_s;
    const bool timed = outcome.reply_tokens > 1 && writing_s > shortest_timed_s;
    details.tokens_per_s = timed ? (outcome.reply_tokens - 1) / writing_s : 0;
    details.tokens_per_pass = 0;
    details.context_tokens =
        outcome.prompt_tokens > 0 ? outcome.prompt_tokens + outcome.reply_tokens : 0;
    end_round(outcome.hit_limit ? store::Ending::OutOfRoom : store::Ending::Complete);
}

void Reply::end_round(store::Ending ending) {
    job_.reset();
    if (ending != store::Ending::Complete || store::open_call(message().parts) == nullptr)
        return end(ending);
    if (stop_timer_.isActive()) return end(store::Ending::Stopped);
    take_next_call();
}

void Reply::take_next_call() {
    show_all();
    commit();
    if (const Part* open = store::open_call(message().parts)) {
        call_ = new ToolRunner(services_.toolbox, *open, this);
        connect(call_, &ToolRunner::finished, this, [this](const mcp::ToolResult& result) {
            std::exchange(call_, nullptr)->deleteLater();
            store::add_result(message().parts, result.text, result.failed);
            take_next_call();
        });
        set_status(call_->status());
    } else if (rounds_ == most_rounds) {
        return fail(QString("Paused after %1 rounds of tool calls.").arg(most_rounds));
    } else {
        set_status("Saving");
        ask_when_ready();
    }
    emit stepped();
}

void Reply::fail(const QString& sentence) {
    message().details.error = sentence;
    end(store::Ending::Failed);
}

void Reply::set_status(const QString& status, double progress) {
    status_ = status;
    prompt_progress_ = progress;
    emit statusChanged();
}

void Reply::commit() {
    services_.storage.save(chat_->header, {message()});
}

void Reply::end(store::Ending ending) {
    const bool was_running = call_ != nullptr && !call_->is_asking();
    delete std::exchange(call_, nullptr);
    if (was_running) store::add_result(message().parts, "The call was stopped midway.", true);
    store::close_calls(message().parts, "The call was not run.");
    briefing_stop_.request_stop();
    if (!briefed_.note.isEmpty()) message().details.sources = briefed_.sources_of(message().text());
    message().ending = ending;
    commit();
    has_ended_ = true;
    stop_timer_.stop();
    draw_timer_.stop();
    commit_timer_.stop();
    job_.reset();
    emit ended();
}

}  // namespace spillway::desktop
