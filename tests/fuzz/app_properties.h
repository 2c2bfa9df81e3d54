// What must hold for any text that reaches the window. Each throws std::logic_error if it does not.
#pragma once

#include <string_view>

namespace spillway::testing {

/// A reply is drawn in pieces of bounded size, with no tag that fetches and only web links.
void check_markdown(std::string_view reply);

/// The file is refused with an Error, or gives a tree of messages that survives export and import,
/// and a safe file name. True if it was imported.
bool check_chat_import(std::string_view file);

}  // namespace spillway::testing
