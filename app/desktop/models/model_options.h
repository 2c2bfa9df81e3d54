#pragma once

#include "desktop/common/choice.h"
#include "desktop/models/model_session.h"

namespace spillway::desktop {

/// The loaded model's settings. A change is remembered for the model, and loads it again.
class ModelOptions : public QObject {
    Q_OBJECT
    QML_ELEMENT
    QML_UNCREATABLE("App owns it")
    Q_PROPERTY(spillway::desktop::Choice* context READ context CONSTANT)
    Q_PROPERTY(spillway::desktop::Choice* kvType READ kv_type CONSTANT)

public:
    explicit ModelOptions(ModelSession& session);

    Choice* context() { return &context_; }
    Choice* kv_type() { return &kv_type_; }

private:
    void refresh();
    void offer_contexts();
    void offer_kv_types();

    ModelSession& session_;
    Choice context_;
    Choice kv_type_;
};

}  // namespace spillway::desktop
