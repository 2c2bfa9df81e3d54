#include "desktop/markup/maths.h"

#include <QRegularExpression>

#include "desktop/markup/latex.h"

namespace spillway::desktop {
namespace {

// Unicode noncharacters, which no text needs.
constexpr QChar marker_start(0xFDD0);
constexpr QChar marker_end(0xFDD1);

QString formula_marker(qsizetype index) {
    return marker_start + QString::number(index) + marker_end;
}

}  // namespace

HiddenMaths::HiddenMaths(QString source) {
    source.replace(marker_start, QChar::ReplacementCharacter);
    static const QRegularExpression pattern(
        R"re( (`+) [^`]+ \1 | https?://\S+ | \\[\\$]     # Code, links and escapes are passed over.
            | (?| \$\$ ([^$]+) \$\$ | \\\[ ([\s\S]+?) \\\]
                | \\\( ([\s\S]+?) \\\)
                | \$ (?!\s) ([^$`\n]+) (?<![\s\\]) \$ (?!\w) )  # Not "$5 and $6", nor "$A/$B".
        )re",
        QRegularExpression::ExtendedPatternSyntaxOption);
    qsizetype copied = 0;
    for (const QRegularExpressionMatch& match : pattern.globalMatch(source)) {
        if (!match.hasCaptured(2)) continue;
        markdown_ += source.mid(copied, match.capturedStart() - copied);
        markdown_ += formula_marker(formulas_.size());
        formulas_.append("<span class=maths>" + latex_html(match.capturedView(2)) + "</span>");
        copied = match.capturedEnd();
    }
    markdown_ += source.mid(copied);
}

QString HiddenMaths::restore(QString html) const {
    for (qsizetype index = 0; index < formulas_.size(); ++index) {
        const QString marker = formula_marker(index);
        html.replace("<p>" + marker + "</p>", "<p align=center>" + marker + "</p>");
        html.replace(marker, formulas_[index]);
    }
    return html;
}

}  // namespace spillway::desktop
