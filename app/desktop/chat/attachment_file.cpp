#include "desktop/chat/attachment_file.h"

#include <QFileInfo>
#include <QStringDecoder>
#include <algorithm>

#include "store/files.h"

namespace spillway::desktop {
namespace {

constexpr qint64 kAttachmentLimitBytes = 8 << 20;

/// Without a byte order mark, UTF-16 shows by its zeros: the high halves of spaces and line ends.
QStringDecoder::Encoding likely_encoding(const QByteArray& bytes) {
    if (const auto marked = QStringDecoder::encodingForData(bytes)) return *marked;
    qsizetype even_zeros = 0;
    qsizetype odd_zeros = 0;
    for (qsizetype at = 0; at + 1 < bytes.size(); at += 2) {
        even_zeros += bytes[at] == 0 ? 1 : 0;
        odd_zeros += bytes[at + 1] == 0 ? 1 : 0;
    }
    if (odd_zeros > 4 * even_zeros) return QStringDecoder::Utf16LE;
    if (even_zeros > 4 * odd_zeros) return QStringDecoder::Utf16BE;
    return QStringDecoder::Utf8;
}

/// Tabs, line ends and a terminal's escapes are found in text; the lowest controls are not.
bool is_binary_control(QChar character) {
    return character.unicode() < '\a';
}

}  // namespace

store::Attachment read_attachment(const QString& path) {
    const QString name = QFileInfo(path).fileName();
    const QByteArray bytes = store::read_file(path, kAttachmentLimitBytes);
    const QStringDecoder::Encoding encoding = likely_encoding(bytes);
    QStringDecoder decode(encoding, QStringDecoder::Flag::Stateless);
    QString text = decode(bytes);
    if (decode.hasError() && encoding == QStringDecoder::Utf8) text = QString::fromLatin1(bytes);
    if (std::any_of(text.cbegin(), text.cend(), is_binary_control)) {
        store::fail(name + " is neither a text file nor a GGUF model.");
    }
    return {name, text.replace("\r\n", "\n").replace('\r', '\n')};
}

}  // namespace spillway::desktop
