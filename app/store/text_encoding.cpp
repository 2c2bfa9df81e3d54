#include "store/text_encoding.h"

#include <QStringDecoder>
#include <algorithm>

namespace spillway::store {
namespace {

/// Without a byte order mark, UTF-16 shows by its zeros: the high halves of spaces and line ends.
QStringDecoder::Encoding likely_encoding(const QByteArray& bytes) {
    constexpr qsizetype most_bytes_per_zero = 64;  // Fewer zeros are strays.
    if (const auto marked = QStringDecoder::encodingForData(bytes)) return *marked;
    qsizetype even_zeros = 0;
    qsizetype odd_zeros = 0;
    for (qsizetype at = 0; at + 1 < bytes.size(); at += 2) {
        even_zeros += bytes[at] == 0 ? 1 : 0;
        odd_zeros += bytes[at + 1] == 0 ? 1 : 0;
    }
    if ((even_zeros + odd_zeros) * most_bytes_per_zero < bytes.size()) return QStringDecoder::Utf8;
    if (odd_zeros > 4 * even_zeros) return QStringDecoder::Utf16LE;
    if (even_zeros > 4 * odd_zeros) return QStringDecoder::Utf16BE;
    return QStringDecoder::Utf8;
}

/// Latin-1, with Windows' letters and signs in place of the controls that no text uses.
QString from_windows_1252(const QByteArray& bytes) {
    constexpr QStringView from_0x80 = u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
    QString text = QString::fromLatin1(bytes);
    for (QChar& character : text) {
        const int index = character.unicode() - 0x80;
        if (index >= 0 && index < from_0x80.size()) character = from_0x80[index];
    }
    return text;
}

}  // namespace

QString decode_text(const QByteArray& bytes) {
    const QStringDecoder::Encoding encoding = likely_encoding(bytes);
    QStringDecoder decode(encoding, QStringDecoder::Flag::Stateless);
    QString text = decode(bytes);
    if (!decode.hasError() || encoding != QStringDecoder::Utf8) return text;
    // A few broken characters among many sound ones are damage, not another encoding.
    const qsizetype broken = text.count(QChar::ReplacementCharacter);
    const qsizetype beyond_ascii = std::count_if(
        text.cbegin(), text.cend(), [](QChar character) { return character.unicode() > 0x7F; });
    return beyond_ascii > 2 * broken ? text : from_windows_1252(bytes);
}

}  // namespace spillway::store
