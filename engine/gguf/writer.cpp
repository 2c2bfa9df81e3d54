#include "gguf/writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "gguf/type_names.h"
#include "quant/formats.h"
#include "spillway/error.h"

namespace spillway::gguf {
namespace {

/// A file that takes its name only once it is whole and on the drive.
class AtomicFile {
public:
    explicit AtomicFile(std::filesystem::path path)
        : path_(std::move(path)),
          partial_(path_.string() + "." + std::to_string(std::random_device()()) + ".part"),
          descriptor_(::open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
        if (descriptor_ < 0) fail();
    }
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile() {
        ::close(descriptor_);
        ::unlink(partial_.c_str());
    }

    void append(std::string_view bytes) {
        while (!bytes.empty()) {
            const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
            if (written < 0 && errno != EINTR) fail();
            if (written > 0) bytes.remove_prefix(written);
        }
    }

    void commit() {
        if (::fsync(descriptor_) != 0 || ::rename(partial_.c_str(), path_.c_str()) != 0) fail();
    }

private:
    [[noreturn]] void fail() const {
        const std::string cause = std::generic_category().message(errno);
        throw Error(path_.string() + " cannot be written: " + cause + ".");
    }

    std::filesystem::path path_;
    std::string partial_;
    int descriptor_;
};

}  // namespace

Writer::Writer(uint32_t alignment) : alignment_(alignment) {
    if (alignment != default_alignment) set("general.alignment", alignment);
}

void Writer::add_tensor(const std::string& name, quant::WeightType type,
                        const std::vector<int64_t>& shape, TensorData data) {
    const auto format = quant::format_info(type);
    if (!format || shape.empty() || shape[0] % format->block_weights != 0) {
        throw Error("The tensor " + name + " cannot be stored as " + type_name(type) + ".");
    }
    append(tensor_table_, name);
    append(tensor_table_, static_cast<uint32_t>(shape.size()));
    uint64_t weights = 1;
    for (const int64_t length : shape) {
        append(tensor_table_, length);
        weights *= length;
    }
    append(tensor_table_, type);
    append(tensor_table_, data_bytes_);
    tensors_.push_back({format->bytes(weights), std::move(data)});
    data_bytes_ += align_up(tensors_.back().bytes, alignment_);
}

std::string Writer::header() const {
    std::string bytes(magic);
    append(bytes, newest_version);
    append(bytes, uint64_t{tensors_.size()});
    append(bytes, uint64_t{values_.size()});
    for (const auto& [key, value] : values_) {
        append(bytes, key);
        bytes += value;
    }
    return bytes + tensor_table_;
}

void Writer::write(const std::filesystem::path& path) const {
    AtomicFile file(path);
    const auto append_padded = [&](std::string_view bytes) {
        file.append(bytes);
        file.append(std::string(align_up(bytes.size(), alignment_) - bytes.size(), '\0'));
    };
    append_padded(header());
    for (const PendingTensor& tensor : tensors_) {
        const std::vector<uint8_t> data = tensor.data();
        if (data.size() != tensor.bytes) throw Error("A tensor's data does not match its shape.");
        append_padded({reinterpret_cast<const char*>(data.data()), data.size()});
    }
    file.commit();
}

}  // namespace spillway::gguf
