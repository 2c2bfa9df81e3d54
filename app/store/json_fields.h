// The JSON forms that the database, the settings file and exported chats share. They are stored
// formats: keys may be added, and none renamed. A missing key reads as its default.
#pragma once

#include <QJsonArray>
#include <QJsonObject>

#include "store/chat.h"

namespace spillway::store {

QJsonObject to_json(const Sampling& sampling);
QJsonObject to_json(const ChatSettings& settings);
QJsonObject to_json(const ReplyDetails& details);
QJsonArray to_json(const QList<Attachment>& attachments);
QString name_of(Role role);
QString name_of(Ending ending);

std::optional<Sampling> sampling_from(const QJsonValue& json);
ChatSettings settings_from(const QJsonObject& json);
ReplyDetails details_from(const QJsonObject& json);
QList<Attachment> attachments_from(const QJsonArray& json);
Role role_from(const QString& name);
Ending ending_from(const QString& name);

}  // namespace spillway::store
