#pragma once

#include <QStringList>

namespace spillway::desktop {

/// Takes the formulas out of Markdown, whose escapes and emphasis would spoil them, and puts them
/// back into the HTML. A formula stands in $ $, $$ $$, \( \) or \[ \].
class HiddenMaths {
public:
    explicit HiddenMaths(QString source);

    /// The source, with a marker in place of each formula.
    [[nodiscard]] const QString& markdown() const { return markdown_; }
    [[nodiscard]] QString restore(QString html) const;

private:
    QString markdown_;
    QStringList formulas_;  ///< As HTML.
};

}  // namespace spillway::desktop
