#pragma once

#include <QUrl>

#include "desktop/common/choice.h"
#include "desktop/download/downloads.h"
#include "desktop/gauges/placement.h"
#include "desktop/models/library.h"

namespace spillway::desktop {

/// What guesses the loaded model's next tokens, and which draft model would be worth trying.
class Drafts : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    Q_PROPERTY(spillway::desktop::Choice* choice READ choice CONSTANT)
    /// A sentence and the words on its button; both empty if there is nothing to suggest.
    Q_PROPERTY(QString suggestion MEMBER suggestion_ NOTIFY changed)
    Q_PROPERTY(QString action MEMBER action_ NOTIFY changed)

public:
    Drafts(Notices& notices, ModelSession& session, Library& library, Downloads& downloads,
           Placement& placement);
    ~Drafts() override { ++search_; }

    Q_INVOKABLE void takeSuggestion();
    /// A file that cannot draft for the model is reported, and changes nothing.
    Q_INVOKABLE void useFile(const QUrl& file) { use_model(file.toLocalFile()); }

    Choice* choice() { return &choice_; }

signals:
    void changed();
    void fileWanted();

private:
    void search_library();
    void offer_choices();
    void suggest();
    [[nodiscard]] const CatalogueRow* catalogue_draft() const;
    void use(const Speculation& speculation);
    void use_model(const QString& path);

    ModelSession& session_;
    Library& library_;
    Downloads& downloads_;
    Placement& placement_;
    Choice choice_;
    QStringList searched_;  ///< The loaded model, and the candidates that were checked for it.
    QList<ModelInfo> compatible_;  ///< The likeliest to pay comes first.
    bool searching_ = false;
    QString suggestion_;
    QString action_;
    std::atomic<int> search_ = 0;  ///< The number of the search that is wanted.
    TaskQueue tasks_;
};

}  // namespace spillway::desktop
