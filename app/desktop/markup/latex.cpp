#include "desktop/markup/latex.h"

#include <QHash>
#include <QRegularExpression>
#include <QStringList>

namespace spillway::desktop {
namespace {

/// Pairs of a name and its sign.
QHash<QString, QString> sign_table(const QString& pairs) {
    QHash<QString, QString> table;
    const QStringList words = pairs.split(' ');
    for (qsizetype at = 0; at + 1 < words.size(); at += 2) table[words[at]] = words[at + 1];
    return table;
}

const QHash<QString, QString>& plain_signs() {
    static const auto table = sign_table(
        "alpha α beta β gamma γ delta δ epsilon ε varepsilon ε zeta ζ eta η theta θ iota ι kappa κ "
        "lambda λ mu μ nu ν xi ξ pi π rho ρ sigma σ tau τ upsilon υ phi φ varphi φ chi χ psi ψ "
        "omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Phi Φ Psi Ψ Omega Ω infty ∞ "
        "partial ∂ nabla ∇ sum ∑ prod ∏ int ∫ iint ∬ oint ∮ forall ∀ exists ∃ emptyset ∅ neg ¬ "
        "ldots … dots … cdots ⋯ vdots ⋮ hbar ℏ ell ℓ circ ∘ prime ′ angle ∠ top ⊤ langle ⟨ "
        "rangle ⟩ lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉ { { } } | ‖ % % $ $ # # _ _ & &amp; "
        ", &thinsp; ; &nbsp; : &nbsp; quad &emsp; qquad &emsp;&emsp; \\ <br>");
    return table;
}

/// These have a space on each side.
const QHash<QString, QString>& operator_signs() {
    static const auto table = sign_table(
        "times × cdot · div ÷ pm ± mp ∓ le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ approx ≈ equiv ≡ sim ∼ "
        "propto ∝ ll ≪ gg ≫ to → rightarrow → leftarrow ← leftrightarrow ↔ Rightarrow ⇒ implies ⇒ "
        "Leftarrow ⇐ iff ⇔ Leftrightarrow ⇔ mapsto ↦ in ∈ notin ∉ subset ⊂ subseteq ⊆ supset ⊃ "
        "cup ∪ cap ∩ land ∧ wedge ∧ lor ∨ vee ∨ oplus ⊕ otimes ⊗ perp ⊥ mid | bmod mod");
    return table;
}

bool is_one_of(const QString& word, QStringView words) {
    return words.split(' ').contains(word);
}

/// "a + b" needs brackets above a fraction's slash, and "2x" does not.
QString bracketed(const QString& html) {
    static const QRegularExpression tags("<su[bp]>.*?</su[bp]>|<[^>]*>");
    static const QRegularExpression loose("[ +−/]");
    return QString(html).remove(tags).contains(loose) ? '(' + html + ')' : html;
}

class LatexReader {
public:
    explicit LatexReader(QStringView formula) : rest_(formula) {}

    /// Up to and past `end`, or to the end of the formula.
    QString sequence(QChar end = {}) {
        QString html;
        while (!rest_.isEmpty() && !take(end)) {
            const QString next = atom();
            // A sign with nothing before it, or after another operator, belongs to its number.
            const bool unary = html.isEmpty() || html.endsWith(' ') || html.endsWith('(');
            html += unary ? next.trimmed() : next;
        }
        return html.trimmed();
    }

private:
    static constexpr int deepest_nesting = 32;

    bool take(QChar wanted) {
        if (!rest_.startsWith(wanted)) return false;
        rest_ = rest_.sliced(1);
        return true;
    }

    QString argument() {
        rest_ = rest_.trimmed();
        return rest_.isEmpty() ? QString() : atom().trimmed();
    }

    /// An argument that is words, not maths.
    QString literal() {
        const qsizetype end = rest_.indexOf('}');
        if (!rest_.startsWith('{') || end < 0) return argument();
        const QStringView words = rest_.sliced(1, end - 1);
        rest_ = rest_.sliced(end + 1);
        return words.toString().toHtmlEscaped().replace(' ', "&nbsp;");
    }

    QString atom() {
        if (depth_ == deepest_nesting) return std::exchange(rest_, {}).toString().toHtmlEscaped();
        const QChar first = rest_[0];
        rest_ = rest_.sliced(1);
        ++depth_;
        QString html = atom_from(first);
        --depth_;
        return html;
    }

    QString atom_from(QChar first) {
        if (first == '{') return sequence('}');
        if (first == '\\') return command();
        if (first == '^') return "<sup>" + argument().remove(' ') + "</sup>";
        if (first == '_') return "<sub>" + argument().remove(' ') + "</sub>";
        if (first == '&' || first == '~') return "&ensp;";
        if (first == ',') return ",&thinsp;";
        if (first == '-') return " − ";
        if (first.isSpace()) return {};
        if (first.isLetter()) return QString("<i>%1</i>").arg(first);
        const QString escaped = QString(first).toHtmlEscaped();
        return QStringView(u"+=<>").contains(first) ? ' ' + escaped + ' ' : escaped;
    }

    QString command() {
        qsizetype length = 0;
        while (length < rest_.size() && rest_[length].isLetter()) ++length;
        const QString name = rest_.left(std::max<qsizetype>(length, 1)).toString();
        rest_ = rest_.sliced(name.size());
        if (plain_signs().contains(name)) return plain_signs()[name];
        if (operator_signs().contains(name)) return ' ' + operator_signs()[name] + ' ';
        if (name == " ") return "&nbsp;";
        if (is_one_of(name, u"left right big Big bigg Bigg displaystyle limits !")) {
            take('.');
            return {};
        }
        if (is_one_of(name,
                      u"sin cos tan cot sec arcsin arccos arctan sinh cosh tanh log ln exp "
                      u"lim min max sup inf det gcd arg")) {
            return "&thinsp;" + name + (rest_.startsWith(' ') ? "&thinsp;" : "");
        }
        return with_arguments(name);
    }

    QString with_arguments(const QString& name) {
        static const auto accents =
            sign_table("hat \u0302 bar \u0304 overline \u0305 vec \u20D7 dot \u0307 tilde \u0303");
        static const auto number_sets = sign_table("R ℝ N ℕ Z ℤ Q ℚ C ℂ");
        if (is_one_of(name, u"frac dfrac tfrac")) {
            const QString above = bracketed(argument());
            return above + "&thinsp;/&thinsp;" + bracketed(argument());
        }
        if (name == "binom") {
            const QString from = argument();
            return "C(" + from + ",&thinsp;" + argument() + ')';
        }
        if (name == "sqrt") {
            const QString degree = take('[') ? "<sup>" + sequence(']') + "</sup>" : QString();
            return degree + "√" + bracketed(argument());
        }
        if (is_one_of(name, u"text textrm mathrm operatorname")) return literal();
        if (is_one_of(name, u"mathbf textbf boldsymbol boxed")) return "<b>" + argument() + "</b>";
        if (is_one_of(name, u"mathit mathcal")) return argument();
        if (name == "mathbb") {
            const QString letter = literal();
            return number_sets.value(letter, letter);
        }
        if (name == "begin") return literal().endsWith("matrix") ? "[" : "";
        if (name == "end") return literal().endsWith("matrix") ? "]" : "";
        if (accents.contains(name)) return "<i>" + literal() + accents[name] + "</i>";
        const QString written = '\\' + name.toHtmlEscaped();
        return rest_.startsWith('{') ? written + '{' + argument() + '}' : written + "&thinsp;";
    }

    QStringView rest_;
    int depth_ = 0;
};

}  // namespace

QString latex_html(QStringView formula) {
    return LatexReader(formula).sequence();
}

}  // namespace spillway::desktop
