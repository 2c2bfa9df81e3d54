#pragma once

#include <QString>

#include "spillway/error.h"

namespace spillway::store {

[[noreturn]] inline void fail(const QString& sentence) {
    throw Error(sentence.toStdString());
}

}  // namespace spillway::store
