#pragma once

#include <QAbstractListModel>
#include <QMetaProperty>
#include <algorithm>

namespace spillway::desktop {

/// A list model whose roles are the properties of `Row`, a Q_GADGET with operator==.
/// Views hear only of the rows that differ, so they keep their place and their delegates.
template <typename Row>
class RowModel : public QAbstractListModel {
public:
    [[nodiscard]] const QList<Row>& rows() const { return rows_; }
    /// Null outside the list: a delegate on its way out may still hold an old index.
    [[nodiscard]] const Row* find(int row) const {
        return row >= 0 && row < rows_.size() ? &rows_[row] : nullptr;
    }

    /// Replaces the rows from `start` to the end.
    void assign(const QList<Row>& rows, int start = 0) {
        const auto old_count = static_cast<int>(rows_.size()) - start;
        const auto new_count = static_cast<int>(rows.size());
        const int shared = std::min(old_count, new_count);
        int same_tail = 0;
        while (same_tail < shared &&
               rows[new_count - 1 - same_tail] == rows_.at(rows_.size() - 1 - same_tail)) {
            ++same_tail;
        }
        int kept = 0;
        for (; kept < shared - same_tail && same_kind(rows_.at(start + kept), rows[kept]); ++kept) {
            if (rows_.at(start + kept) == rows[kept]) continue;
            rows_[start + kept] = rows[kept];
            emit dataChanged(index(start + kept), index(start + kept));
        }
        const int at = start + kept;
        if (const int removed = old_count - same_tail - kept; removed > 0) {
            beginRemoveRows({}, at, at + removed - 1);
            rows_.remove(at, removed);
            endRemoveRows();
        }
        if (const int added = new_count - same_tail - kept; added > 0) {
            beginInsertRows({}, at, at + added - 1);
            rows_.insert(at, added, Row());
            std::copy_n(rows.begin() + kept, added, rows_.begin() + at);
            endInsertRows();
        }
    }

    /// For rows that have nothing to do with the present ones.
    void reset(QList<Row> rows) {
        beginResetModel();
        rows_ = std::move(rows);
        endResetModel();
    }

    [[nodiscard]] int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }

    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override {
        const Row* row = find(index.row());
        if (row == nullptr || role < Qt::UserRole) return {};
        return Row::staticMetaObject.property(role - Qt::UserRole).readOnGadget(row);
    }

    [[nodiscard]] QHash<int, QByteArray> roleNames() const override {
        QHash<int, QByteArray> names;
        for (int property = 0; property < Row::staticMetaObject.propertyCount(); ++property) {
            names[Qt::UserRole + property] = Row::staticMetaObject.property(property).name();
        }
        return names;
    }

private:
    /// A view chooses a delegate by `kind` only once, so a row cannot turn into another kind.
    static bool same_kind(const Row& old_row, const Row& new_row) {
        if constexpr (requires { old_row.kind; }) return old_row.kind == new_row.kind;
        return true;
    }

    QList<Row> rows_;
};

}  // namespace spillway::desktop
