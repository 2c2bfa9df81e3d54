#include "desktop/chat/transcript.h"

#include <QJsonDocument>
#include <QJsonObject>

#include "desktop/common/wording.h"
#include "desktop/documents/display.h"
#include "desktop/markup/highlight.h"
#include "desktop/markup/markdown.h"
#include "desktop/markup/segments.h"
#include "store/search_text.h"
#include "store/tool_calls.h"

namespace spillway::desktop {
namespace {

QList<TranscriptRow> user_rows(const store::ChatMessage& message, TokenCounter& tokens) {
    QList<TranscriptRow> rows;
    for (QString piece : split_plain(message.text())) {
        if (piece.endsWith('\n')) piece.chop(1);
        rows.append({.message = message.id,
                     .kind = "user",
                     .source = piece,
                     .first = rows.isEmpty(),
                     .last = false});
    }
    rows.last().last = true;
    for (const auto& attachment : message.attachments) rows[0].attachments.append(attachment.name);
    rows[0].pictures = pictures_of(message.attachments);
    rows[0].attachment_tokens = tokens.notes_for(message.attachments);
    return rows;
}

QList<TranscriptRow> markdown_rows(store::Id message, const QString& text, bool in_reasoning) {
    QList<TranscriptRow> rows;
    for (const Segment& segment : split_markdown(text)) {
        rows.append({.message = message,
                     .kind = segment.is_code    ? "code"
                             : segment.is_table ? "table"
                                                : "prose",
                     .source = segment.source,
                     .language = segment.language,
                     .first = segment.first,
                     .last = segment.last,
                     .unfolded = in_reasoning});
    }
    return rows;
}

/// The start of a text, up to the end of the character in which `bytes` fall.
QString first_bytes(const std::string& text, size_t bytes) {
    const auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
    while (bytes < text.size() && continues_character(text[bytes])) ++bytes;
    return QString::fromStdString(text.substr(0, bytes));
}

TranscriptRow tool_row(const store::ToolUse& use, bool is_writing) {
    const bool was_cut = use.result == nullptr && !is_writing;
    const auto arguments = QJsonDocument::fromJson(QByteArray::fromStdString(use.call->content));
    return {.kind = "tool",
            .source = arguments.object().isEmpty() ? "{}" : arguments.toJson().trimmed(),
            .note = use.result != nullptr ? QString::fromStdString(use.result->content)
                    : was_cut             ? store::unrecorded_result
                                          : QString(),
            .failed = was_cut || (use.result != nullptr && store::is_failure(*use.result)),
            .tool = QString::fromStdString(use.call->name)};
}

QString details_line(const store::ReplyDetails& details) {
    QStringList parts;
    if (!details.model.isEmpty()) parts << details.model;
    if (!details.remote_host.isEmpty()) parts << "remote, on " + details.remote_host;
    if (details.tokens_per_s > 0) parts << short_number(details.tokens_per_s) + " tokens/s";
    if (details.tokens_per_pass >= least_notable_tokens_per_pass)
        parts << short_number(details.tokens_per_pass) + " tokens a pass";
    if (details.first_token_s > 0)
        parts << short_number(details.first_token_s) + " s to first token";
    return parts.join(" · ");
}

QString ending_note(const store::ChatMessage& message) {
    switch (message.ending) {
        case store::Ending::Cut:
            return "This reply was cut off when Spillway closed.";
        case store::Ending::Stopped:
            return message.details.error.isEmpty() ? "Stopped." : message.details.error;
        case store::Ending::OutOfRoom:
            if (!message.details.remote_host.isEmpty())
                return "The reply reached the server's limit.";
            return "The reply stopped because the context is full.";
        case store::Ending::AtLimit:
            return "The reply reached its limit.";
        case store::Ending::Failed:
            return message.details.error;
        case store::Ending::Complete:
            break;
    }
    if (message.details.dropped_messages == 0) return {};
    return QString("The first %1 did not fit in the context, and went unread.")
        .arg(counted(message.details.dropped_messages, "message"));
}

}  // namespace

QString TranscriptRow::html() const {
    return kind == "code" ? code_html(source, language)
                          : with_citation_links(markdown_html(source), sources);
}

int TranscriptRow::columns() const {
    return static_cast<int>(source.section('\n', 1, 1).split('|', Qt::SkipEmptyParts).size());
}

void Transcript::show_other(const store::Chat& chat, const Writing& writing) {
    unfolded_.clear();
    marked_message_ = 0;
    reset(branch_rows(chat, writing));
}

void Transcript::refresh(const store::Chat& chat, const Writing& writing) {
    assign(branch_rows(chat, writing));
}

void Transcript::refresh_writing(const store::Chat& chat, const Writing& writing) {
    if (rows().isEmpty() || rows().last().message != writing.message) return;
    auto start = static_cast<int>(rows().size());
    while (start > 0 && rows()[start - 1].message == writing.message) --start;
    assign(reply_rows(chat.messages.at(writing.message), writing) << rows().last(), start);
}

void Transcript::toggle_fold(int row) {
    const TranscriptRow* fold = find(row);
    if (fold != nullptr && !unfolded_.remove({fold->message, fold->part}))
        unfolded_.insert({fold->message, fold->part});
}

void Transcript::mark(const store::ChatMessage& message, const QString& words) {
    marked_message_ = message.id;
    marked_words_ = words;
    if (!store::find_words(message.text(), words).isEmpty()) return;
    for (int index = 0; index < std::ssize(message.parts); ++index) {
        const Part& part = message.parts[index];
        if (part.kind == Part::Kind::Reasoning &&
            !store::find_words(QString::fromStdString(part.content), words).isEmpty()) {
            unfolded_.insert({message.id, index});
        }
    }
}

int Transcript::marked_row() const {
    auto found = std::ranges::find_if(rows(), [](const TranscriptRow& row) {
        return !row.marked.isEmpty() && row.kind != "footer" && row.kind != "tool" &&
               !store::find_words(row.source, row.marked).isEmpty();
    });
    if (found == rows().end())
        found = std::ranges::find(rows(), marked_message_, &TranscriptRow::message);
    return static_cast<int>(found - rows().begin());
}

QString Transcript::code_from(int row) const {
    QString code;
    for (const TranscriptRow* piece = find(row); piece != nullptr; piece = find(++row)) {
        code += piece->source;
        if (piece->last) break;
    }
    return code;
}

QList<TranscriptRow> Transcript::branch_rows(const store::Chat& chat,
                                             const Writing& writing) const {
    const auto children = chat.children();
    QList<TranscriptRow> all;
    for (const store::ChatMessage* message : chat.branch(chat.header.leaf)) {
        const bool from_user = message->role == store::Role::User;
        const bool is_writing = message->id == writing.message;
        const QList<store::Id>& siblings = children.at(message->parent);
        all << (from_user ? user_rows(*message, tokens_) : reply_rows(*message, writing));
        all.append({.message = message->id,
                    .kind = "footer",
                    .source = details_line(message->details),
                    .briefing = message->details.briefing,
                    .sources = is_writing ? QStringList() : source_labels(message->details),
                    .last = message->id == chat.header.leaf,
                    .from_user = from_user,
                    .writing = is_writing,
                    .note = is_writing ? QString() : ending_note(*message),
                    .shortcuts =
                        is_writing ? QString() : store::shortcuts_text(message->details.shortcuts),
                    .failed = message->ending == store::Ending::Failed,
                    .version = static_cast<int>(siblings.indexOf(message->id)) + 1,
                    .versions = static_cast<int>(siblings.size())});
    }
    for (TranscriptRow& row : all) {
        if (row.message == marked_message_) row.marked = marked_words_;
    }
    return all;
}

QList<TranscriptRow> Transcript::reply_rows(const store::ChatMessage& reply,
                                            const Writing& writing) const {
    const bool is_writing = reply.id == writing.message;
    const std::vector<store::ToolUse> uses = store::tool_uses(reply.parts);
    const Part* open_call = is_writing ? store::open_call(reply.parts) : nullptr;
    auto use = uses.begin();
    QList<TranscriptRow> pieces;
    size_t bytes_left = is_writing ? writing.shown_bytes : SIZE_MAX;
    for (int index = 0; index < std::ssize(reply.parts) && bytes_left > 0; ++index) {
        const Part& part = reply.parts[index];
        const QString text = first_bytes(part.content, bytes_left);
        bytes_left -= std::min(bytes_left, part.content.size());
        const bool unfolded = unfolded_.contains({reply.id, index});
        const auto add_fold = [&](TranscriptRow fold, bool is_under_way) {
            fold.message = reply.id;
            fold.part = index;
            fold.unfolded = unfolded;
            fold.writing = is_under_way;
            pieces << fold;
        };
        if (part.kind == Part::Kind::Text) {
            pieces << markdown_rows(reply.id, text, false);
        } else if (part.kind == Part::Kind::Reasoning) {
            add_fold({.kind = "reasoning"}, bytes_left == 0);
            if (unfolded) pieces << markdown_rows(reply.id, text, true);
        } else if (part.kind == Part::Kind::ToolCall) {
            add_fold(tool_row(*use, is_writing), is_writing && use->result == nullptr);
            if (&part == open_call) pieces.last().asker = writing.asker;
            ++use;
        }
    }
    const QStringList sources = source_labels(reply.details);
    for (TranscriptRow& piece : pieces) piece.sources = sources;
    return pieces;
}

}  // namespace spillway::desktop
