#include "desktop/markup/highlight.h"

#include <QHash>
#include <QRegularExpression>
#include <array>

namespace spillway::desktop {
namespace {

struct Language {
    const char* names;
    const char* comment;  ///< A regular expression.
    bool quotes_strings;  ///< Whether ' opens a string, not a character or a lifetime.
    const char* keywords;
};

constexpr const char* slash_comment = R"(//.*|/\*[\s\S]*?(?:\*/|\z))";
constexpr const char* hash_comment = R"((?<!\S)#.*)";

constexpr std::array<Language, 10> known_languages = {{
    {"c cpp c++ h hpp cuda java kotlin csharp cs c# swift", slash_comment, false,
     "auto bool boolean break case catch char class const constexpr continue default define "
     "delete do double else enum extends false final float for fun func if implements import "
     "include inline int interface let long namespace new null nullptr override package private "
     "protected public return short sizeof static struct switch template this throw true try "
     "typedef typename unsigned using val var virtual void while"},
    {"javascript js jsx typescript ts tsx qml php", slash_comment, true,
     "as async await break case catch class const continue default do else export extends false "
     "finally for from function if import in instanceof interface let new null of return static "
     "switch this throw true try type typeof undefined var while yield"},
    {"rust rs", slash_comment, false,
     "as async await break const continue crate dyn else enum false fn for if impl in let loop "
     "match mod move mut pub ref return self Self static struct trait true type unsafe use where "
     "while"},
    {"go golang", slash_comment, false,
     "break case chan const continue default defer else false for func go if import interface map "
     "nil package range return select struct switch true type var"},
    {"python py python3", hash_comment, true,
     "and as assert async await break class continue def del elif else except False finally for "
     "from global if import in is lambda None not or pass raise return True try while with yield"},
    {"ruby rb", hash_comment, true,
     "begin case class def do else elsif end false if module nil require rescue return self true "
     "unless when while yield"},
    {"sh bash shell zsh", hash_comment, true,
     "case do done echo elif else esac exit export fi for function if in local return then while"},
    {"sql sqlite", "--.*", true,
     "(?i:and as by create delete desc distinct from group having in index inner insert into is "
     "join key left limit not null on or order primary select set table update values where with)"},
    {"json jsonc yaml yml toml ini", hash_comment, true, "false null true"},
    {"html xml svg", R"(<!--[\s\S]*?(?:-->|\z))", false, R"((?<=<|</)[\w:-]+)"},
}};

/// In the order of the groups of `token_pattern`.
constexpr std::array token_classes = {"comment", "string", "keyword", "number"};

QRegularExpression token_pattern(const Language& language) {
    QString string = R"re("""[\s\S]*?(?:"""|\z)|"(?:\\.|[^"\\\n])*")re";
    string += language.quotes_strings ? R"(|'(?:\\.|[^'\\\n])*'|`[^`]*`)" : R"(|'(?:\\.|[^'\\])')";
    return QRegularExpression(
        QString(R"((%1)|(%2)|\b(%3)\b|\b(\d[\w.]*))")
            .arg(language.comment, string, QString(language.keywords).replace(' ', '|')));
}

const QHash<QString, QRegularExpression>& token_patterns() {
    static const auto patterns = [] {
        QHash<QString, QRegularExpression> by_name;
        for (const Language& language : known_languages) {
            const QRegularExpression pattern = token_pattern(language);
            for (const QString& name : QString(language.names).split(' ')) by_name[name] = pattern;
        }
        return by_name;
    }();
    return patterns;
}

}  // namespace

QString code_html(const QString& code, const QString& language) {
    QString html;
    qsizetype copied = 0;
    const auto pattern = token_patterns().find(language.toLower());
    if (pattern != token_patterns().end()) {
        for (const QRegularExpressionMatch& token : pattern->globalMatch(code)) {
            html += code.mid(copied, token.capturedStart() - copied).toHtmlEscaped();
            html += QString("<span class=%1>%2</span>")
                        .arg(token_classes.at(token.lastCapturedIndex() - 1),
                             token.captured().toHtmlEscaped());
            copied = token.capturedEnd();
        }
    }
    html += code.mid(copied).toHtmlEscaped();
    if (html.endsWith('\n')) html.chop(1);
    return "<div class=listing>" + html.replace('\n', "<br>") + "</div>";
}

}  // namespace spillway::desktop
