#include "desktop/chat/text_selection.h"

#include <QRegularExpression>
#include <QTextDocument>

namespace spillway::desktop {
namespace {

/// With one character for each position in the row's editor.
QString drawn_text(const TranscriptRow& row) {
    if (row.kind == "user" || row.kind == "code") return row.source;
    if (row.kind != "prose") return {};
    QTextDocument document;
    document.setDefaultStyleSheet("code, pre { white-space: pre-wrap; }");  // As in the theme.
    document.setHtml(row.html());
    return document.toPlainText();
}

/// Lists are drawn as tables, which puts each marker on a line of its own.
QString with_markers_joined(QString prose) {
    static const QRegularExpression marker(R"(^([•☐☑]|\d+\.)\n)",
                                           QRegularExpression::MultilineOption);
    return prose.replace(marker, R"(\1 )").trimmed();
}

}  // namespace

TextSelection::TextSelection(const Transcript& rows) : rows_(rows) {
    connect(&rows, &Transcript::modelReset, this, &TextSelection::clear);
}

void TextSelection::begin(int row, int position) {
    anchor_ = {row, position};
    extend(row, position);
}

void TextSelection::extend(int row, int position) {
    const bool was_spanning = spanning();
    head_ = {row, position};
    if (was_spanning || spanning()) emit changed();
}

void TextSelection::clear() {
    extend(anchor_.first, anchor_.second);
}

QPoint TextSelection::rangeIn(int row, int length) const {
    const auto [from, to] = std::minmax(anchor_, head_);
    if (row < from.first || row > to.first) return {};
    return {row == from.first ? std::min(from.second, length) : 0,
            row == to.first ? std::min(to.second, length) : length};
}

QString TextSelection::text() const {
    const auto [from, to] = std::minmax(anchor_, head_);
    QString all;
    for (int index = from.first; index <= to.first && rows_.find(index) != nullptr; ++index) {
        const TranscriptRow& row = *rows_.find(index);
        const QString whole = drawn_text(row);
        const QPoint range = rangeIn(index, static_cast<int>(whole.size()));
        const QString part = whole.sliced(range.x(), range.y() - range.x());
        if (part.isEmpty()) continue;
        if (!all.isEmpty() && row.first) all += "\n\n";
        if (!all.isEmpty() && !all.endsWith('\n')) all += '\n';
        all += row.kind == "prose" ? with_markers_joined(part) : part;
    }
    return all;
}

}  // namespace spillway::desktop
