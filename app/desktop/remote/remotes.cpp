#include "desktop/remote/remotes.h"

namespace spillway::desktop {

Remotes::Remotes(Storage& storage, ModelSession& session) : storage_(storage) {
    connect(&session, &ModelSession::loadBegun, this, [this] {
        if (in_use()) useLocal();
    });
    connect(&client_, &EndpointClient::listed, this, &Remotes::on_listed);
    connect(&client_, &EndpointClient::failed, this,
            [this](const QString& sentence) { show_adding(false, sentence); });
    refresh();
}

void Remotes::add(const QString& address, const QString& key, const QString& model) {
    cancelAdding();
    try {
        adding_ = {endpoint_base(address), model.trimmed(), key.trimmed()};
    } catch (const Error& error) {
        return show_adding(false, error.what());
    }
    const auto fits_header = [](QChar character) { return character >= ' ' && character <= '~'; };
    if (!std::all_of(adding_.key.cbegin(), adding_.key.cend(), fits_header)) {
        return show_adding(false, "The key has a character that cannot be sent; copy it again.");
    }
    if (!adding_.model.isEmpty()) return keep_adding();
    client_.list_models(adding_);
    show_adding(true);
}

void Remotes::cancelAdding() {
    client_.cancel();
    show_adding(false);
}

bool Remotes::isUnencrypted(const QString& address) const {
    return QUrl(address.trimmed()).scheme() == "http";
}

void Remotes::use(int row) {
    storage_.change_preferences([row](store::Preferences& all) {
        for (int index = 0; index < all.endpoints.size(); ++index) {
            all.endpoints[index].in_use = index == row;
        }
    });
    refresh();
}

void Remotes::remove(int row) {
    if (rows_.find(row) == nullptr) return;
    storage_.change_preferences([row](store::Preferences& all) { all.endpoints.removeAt(row); });
    refresh();
}

void Remotes::on_listed(const QStringList& models) {
    constexpr qsizetype most_offered = 200;
    if (models.size() > 1) return show_adding(false, {}, models.mid(0, most_offered));
    adding_.model = models[0];
    keep_adding();
}

void Remotes::keep_adding() {
    storage_.change_preferences([this](store::Preferences& all) {
        all.endpoints.removeIf([this](const store::Endpoint& old) {
            return old.url == adding_.url && old.model == adding_.model;
        });
        all.endpoints.append(adding_);
    });
    use(static_cast<int>(storage_.preferences().endpoints.size()) - 1);
    show_adding(false);
    emit added();
}

void Remotes::show_adding(bool connecting, const QString& problem, const QStringList& offered) {
    connecting_ = connecting;
    problem_ = problem;
    offered_ = offered;
    emit addingChanged();
}

void Remotes::refresh() {
    QList<RemoteRow> rows;
    for (const store::Endpoint& endpoint : storage_.preferences().endpoints) {
        rows.append({endpoint.model, endpoint.url, endpoint.in_use});
    }
    rows_.assign(rows);
    emit changed();
}

}  // namespace spillway::desktop
