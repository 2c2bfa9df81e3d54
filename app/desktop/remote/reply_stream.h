#pragma once

#include <QJsonValue>

namespace spillway::desktop {

/// Reads the server-sent events of a chat completion, however they are cut. Reasoning that comes in
/// a field of its own is put in <think>, as a local model writes it.
class ReplyStream {
public:
    /// `thinking`: the reply goes on from an open <think>.
    explicit ReplyStream(bool thinking = false) : opened_before_(thinking) {}

    /// Returns the text that these bytes complete. It takes no more after an error.
    QString push(const QByteArray& bytes);

    /// What the stream has said so far.
    struct Outcome {
        bool complete = false;
        bool hit_limit = false;
        QString error;
        int reply_tokens = 0;
    };
    [[nodiscard]] const Outcome& outcome() const { return outcome_; }

private:
    QString take_event(const QByteArray& data);
    QString take_delta(const QJsonValue& delta);

    QByteArray line_;
    bool opened_before_;
    bool reasoning_ = false;
    Outcome outcome_;
};

/// The message of an error in any of the usual JSON shapes; empty if `body` is none.
QString error_message_in(const QByteArray& body);

}  // namespace spillway::desktop
