#include "models/safetensors.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <fstream>
#include <nlohmann/json.hpp>
#include <span>

#include "support/error.hpp"

namespace vqood {

namespace {

static_assert(std::endian::native == std::endian::little, "The format is little-endian.");

constexpr std::uint64_t max_header_bytes = 16 << 20;
constexpr std::string_view metadata_key = "__metadata__";

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Its errors are clauses, to follow the file's name.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path)
      : stream_(path, std::ios::binary), file_bytes_(std::filesystem::file_size(path)) {}

  TensorFile read() {
    const nlohmann::json header = read_header();
    TensorFile content;
    for (const auto& [name, entry] : header.items()) {
      if (name == metadata_key) {
        entry.get_to(content.metadata);
      } else if (!name.ends_with("num_batches_tracked")) {
        content.tensors[name] = read_tensor(name, entry);
      }
    }
    return content;
  }

 private:
  nlohmann::json read_header() {
    std::uint64_t header_bytes = 0;
    stream_.read(reinterpret_cast<char*>(&header_bytes), sizeof header_bytes);
    require(stream_.peek() == '{' && header_bytes <= max_header_bytes,
            "this is no safetensors file. Name a model that vqood-train wrote");
    data_start_ = sizeof header_bytes + header_bytes;
    require_bytes(data_start_);
    std::string text(header_bytes, ' ');
    stream_.read(text.data(), std::ssize(text));
    return nlohmann::json::parse(text);
  }

  HostTensor read_tensor(const std::string& name, const nlohmann::json& entry) {
    const std::string dtype = entry.at("dtype");
    require(dtype == "F32", "the tensor {} is {}. Save the weights as float32", name, dtype);
    HostTensor tensor{entry.at("shape").get<std::vector<std::int64_t>>(), {}};
    const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
    // In double, which cannot overflow, and is exact for any size that a file can have.
    double bytes = sizeof(float);
    for (const std::int64_t size : tensor.dims) bytes *= static_cast<double>(size);
    require(begin <= end && end < (1ULL << 48U) && bytes == static_cast<double>(end - begin),
            "the header is damaged: the shape of {} does not fit its size. Copy the file again",
            name);
    require_bytes(data_start_ + end);
    // Overlapping tensors could make a small file ask for any amount of memory.
    claimed_bytes_ += end - begin;
    require(claimed_bytes_ <= file_bytes_,
            "the header is damaged: tensors overlap. Copy the file again");

    tensor.values.resize((end - begin) / sizeof(float));
    stream_.seekg(static_cast<std::streamoff>(data_start_ + begin));
    stream_.read(reinterpret_cast<char*>(tensor.values.data()),
                 static_cast<std::streamsize>(end - begin));
    require(stream_.good(), "the tensor {} cannot be read. Copy the file again", name);
    return tensor;
  }

  void require_bytes(std::uint64_t end) const {
    require(end <= file_bytes_, "the file is cut short, at {} bytes. Copy it again", file_bytes_);
  }

  std::ifstream stream_;
  std::uint64_t file_bytes_;
  std::uint64_t data_start_ = 0;
  std::uint64_t claimed_bytes_ = 0;
};

}  // namespace

TensorFile read_safetensors(const std::filesystem::path& path) {
  require_input_file(path, "model file");
  try {
    return Reader(path).read();
  } catch (const Error& error) {
    fail("{}: {}.", path.string(), error.what());
  } catch (const nlohmann::json::exception& error) {
    fail("{}: the header is damaged ({}). Copy the file again.", path.string(), error.what());
  }
}

void write_safetensors(const TensorFile& content, PendingFile& file) {
  nlohmann::json header{{metadata_key, content.metadata}};
  std::uint64_t offset = 0;
  for (const auto& [name, tensor] : content.tensors) {
    const std::uint64_t end = offset + tensor.values.size() * sizeof(float);
    header[name] = {{"dtype", "F32"}, {"shape", tensor.dims}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  // Readers that map the file want the data aligned.
  text.append((8 - text.size() % 8) % 8, ' ');
  const std::uint64_t header_bytes = text.size();
  file.append(bytes_of(std::span(&header_bytes, 1)));
  file.append(text);
  for (const auto& [name, tensor] : content.tensors) file.append(bytes_of<float>(tensor.values));
}

}  // namespace vqood
