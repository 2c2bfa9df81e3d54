#include "desktop/chat/replier.h"

#include "desktop/common/wording.h"

namespace spillway::desktop {
namespace {

constexpr std::chrono::milliseconds kDrawInterval(33);
constexpr std::chrono::milliseconds kCommitInterval(800);
constexpr std::chrono::milliseconds kStopPatience(100);

std::vector<Message> prompt_messages(const store::Chat& chat) {
    std::vector<Message> messages;
    const QString& system_prompt = chat.header.settings.system_prompt;
    if (!system_prompt.isEmpty()) messages.push_back({"system", system_prompt.toStdString()});
    for (const store::ChatMessage* message : chat.branch(chat.header.leaf)) {
        const QString text = store::text_with_attachments(*message);
        if (text.isEmpty()) continue;
        messages.push_back(
            {message->role == store::Role::User ? "user" : "assistant", text.toStdString()});
    }
    return messages;
}

store::Ending ending_for(StopReason reason) {
    if (reason == StopReason::Cancelled) return store::Ending::Stopped;
    if (reason == StopReason::ContextFull) return store::Ending::OutOfRoom;
    return store::Ending::Complete;
}

}  // namespace

Replier::Replier(EngineLink& link, Storage& storage, ModelSession& session)
    : engine_(link.engine()), storage_(storage), session_(session) {
    link.subscribe(this, &Replier::on_progress);
    link.subscribe(this, &Replier::on_text);
    link.subscribe(this, &Replier::on_finished);
    link.subscribe(this, &Replier::on_failed);
    connect(&session, &ModelSession::leaving, this, &Replier::stop);
    stop_timer_.setSingleShot(true);
    stop_timer_.callOnTimeout(this, &Replier::abandon);
    draw_timer_.setSingleShot(true);
    draw_timer_.callOnTimeout(this, &Replier::grew);
    commit_timer_.setSingleShot(true);
    commit_timer_.callOnTimeout(this, &Replier::commit);
}

Replier::~Replier() {
    if (active()) commit();
}

void Replier::start(std::shared_ptr<store::Chat> chat) {
    chat_ = std::move(chat);
    message_id_ = chat_->header.leaf;
    reply().ending = store::Ending::Cut;
    reply().details.model = session_.name();
    reply().details.error.clear();
    std::vector<store::ChatMessage> unsaved{reply()};
    if (chat_->messages.contains(reply().parent))
        unsaved.push_back(chat_->messages[reply().parent]);
    storage_.save(chat_->header, unsaved);

    const Request request{
        .messages = prompt_messages(*chat_),
        .sampling = chat_->header.settings.sampling.value_or(session_.default_sampling())};
    storage_.after_writes([this, request, number = ++replies_started_] {
        if (active() && number == replies_started_) ask(request);
    });
    set_status("Saving", 0);
    emit activeChanged();
}

void Replier::ask(const Request& request) {
    job_ = engine_.generate(request);
    reply_clock_.start();
    prompt_clock_.invalidate();
    set_status(session_.loading() ? "Waiting for the model to load" : "Reading the prompt", 0);
}

void Replier::stop() {
    if (!job_) return abandon();
    engine_.cancel(*job_);
    if (!stop_timer_.isActive()) stop_timer_.start(kStopPatience);
}

void Replier::abandon() {
    if (!active()) return;
    if (job_) engine_.cancel(*job_);
    end(store::Ending::Stopped);
}

void Replier::on_progress(const event::PromptProgress& progress) {
    if (progress.job != job_ || progress.total_tokens == 0) return;
    if (!prompt_clock_.isValid()) prompt_clock_.start();
    const double share = static_cast<double>(progress.done_tokens) / progress.total_tokens;
    const double elapsed_s = static_cast<double>(prompt_clock_.elapsed()) / 1000;
    QString status = "Reading " + counted(progress.total_tokens, "token");
    if (elapsed_s > 1 && share > 0 && share < 1) {
        status += QString(", about %1 left").arg(time_left_text(elapsed_s * (1 - share) / share));
    }
    set_status(status, share);
}

void Replier::on_text(const event::Text& text) {
    if (text.job != job_) return;
    reply().text += QString::fromStdString(text.text);
    if (!status_.isEmpty()) {
        reply().details.first_token_s = static_cast<double>(reply_clock_.nsecsElapsed()) / 1e9;
        set_status({}, 1);
    }
    if (!draw_timer_.isActive()) draw_timer_.start(kDrawInterval);
    if (!commit_timer_.isActive()) commit_timer_.start(kCommitInterval);
}

void Replier::on_finished(const event::Finished& finished) {
    if (finished.job != job_) return;
    const ReplyStats& stats = finished.stats;
    store::ReplyDetails& details = reply().details;
    if (!stats.tokens.empty()) {
        details.tokens_per_s = stats.tokens_per_s;
        details.first_token_s = stats.time_to_first_token.count();
    }
    details.context_tokens = stats.prompt_tokens + static_cast<int>(stats.tokens.size());
    details.dropped_messages = stats.dropped_messages;
    end(ending_for(stats.stop_reason));
}

void Replier::on_failed(const event::Failed& failed) {
    if (failed.job != job_) return;
    reply().details.error = QString::fromStdString(failed.message);
    end(store::Ending::Failed);
}

void Replier::set_status(const QString& status, double progress) {
    status_ = status;
    prompt_progress_ = progress;
    emit statusChanged();
}

void Replier::commit() {
    storage_.save(chat_->header, {reply()});
}

void Replier::end(store::Ending ending) {
    reply().ending = ending;
    commit();
    stop_timer_.stop();
    draw_timer_.stop();
    commit_timer_.stop();
    chat_.reset();
    message_id_ = 0;
    job_.reset();
    emit activeChanged();
}

}  // namespace spillway::desktop
