#include "device/host_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>

namespace spillway {
namespace {

namespace fs = std::filesystem;

/// The number that is all of a file. Nothing for "max".
std::optional<uint64_t> read_number(const fs::path& file) {
    uint64_t number = 0;
    if (std::ifstream(file) >> number) return number;
    return std::nullopt;
}

/// The number after `key` in a file with a key and a number on each line, or 0.
uint64_t read_field(const fs::path& file, std::string_view key) {
    std::ifstream lines(file);
    for (std::string word; lines >> word;) {
        uint64_t number = 0;
        if (word == key && lines >> number) return number;
        lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    return 0;
}

/// Where one version of cgroups keeps its memory figures.
struct CgroupFiles {
    const char* mount;
    const char* limit;
    const char* usage;
    const char* active_cache;
    const char* inactive_cache;
};

constexpr CgroupFiles cgroup_v1{"sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                "memory.usage_in_bytes", "total_active_file",
                                "total_inactive_file"};
constexpr CgroupFiles cgroup_v2{"sys/fs/cgroup", "memory.max", "memory.current", "active_file",
                                "inactive_file"};

void apply_limit(const fs::path& folder, const CgroupFiles& files, MemoryStatus& status) {
    const auto limit = read_number(folder / files.limit);
    if (!limit) return;
    // The page cache counts as usage, but gives way to allocations.
    const uint64_t usage = read_number(folder / files.usage).value_or(0);
    const uint64_t cache = read_field(folder / "memory.stat", files.active_cache) +
                           read_field(folder / "memory.stat", files.inactive_cache);
    const uint64_t held = usage - std::min(usage, cache);
    status.total_bytes = std::min(status.total_bytes, *limit);
    status.free_bytes = std::min(status.free_bytes, *limit - std::min(*limit, held));
}

/// Every ancestor's limit holds too. In a container, the mount itself is often the process's group.
void apply_limits(const fs::path& root, const CgroupFiles& files, const fs::path& group,
                  MemoryStatus& status) {
    fs::path folder = root / files.mount;
    apply_limit(folder, files, status);
    for (const fs::path& name : group.relative_path()) {
        folder /= name;
        apply_limit(folder, files, status);
    }
}

}  // namespace

MemoryStatus host_memory(const fs::path& root) {
    MemoryStatus status{read_field(root / "proc/meminfo", "MemTotal:") * 1024,
                        read_field(root / "proc/meminfo", "MemAvailable:") * 1024,
                        resident_set_bytes()};
    // Each line is id:controllers:group. Version 2 names no controllers.
    std::ifstream groups(root / "proc/self/cgroup");
    std::string id;
    std::string controllers;
    std::string group;
    while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
           std::getline(groups, group)) {
        if (controllers.empty()) {
            apply_limits(root, cgroup_v2, group, status);
        } else if (controllers.find("memory") != std::string::npos) {
            apply_limits(root, cgroup_v1, group, status);
        }
    }
    return status;
}

uint64_t resident_set_bytes() {
    return read_field("/proc/self/status", "VmRSS:") * 1024;
}

uint64_t peak_resident_set_bytes() {
    // Some sandboxes report no peak.
    return std::max(read_field("/proc/self/status", "VmHWM:") * 1024, resident_set_bytes());
}

}  // namespace spillway
