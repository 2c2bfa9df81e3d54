#include "desktop/common/choice.h"

namespace spillway::desktop {

void Choice::offer(std::vector<Option> options) {
    options_ = std::move(options);
    QStringList names;
    int current = -1;
    for (const Option& option : options_) {
        if (option.current) current = static_cast<int>(names.size());
        names.append(option.name);
    }
    if (names == names_ && current == current_) return;
    names_ = names;
    current_ = current;
    emit changed();
}

void Choice::choose(int index) {
    if (index < 0 || index >= names_.size() || index == current_) return;
    const Option chosen = options_[index];  // A copy, as it may lead to another offer.
    chosen.choose();
}

}  // namespace spillway::desktop
