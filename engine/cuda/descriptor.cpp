#include "engine/cuda/descriptor.hpp"

#include <algorithm>
#include <array>

#include "engine/cuda/stream.hpp"
#include "engine/device_failure.hpp"

namespace vqood::gpu {
namespace {

std::vector<cudnnBackendDescriptor_t> handles(const std::vector<Descriptor>& descriptors) {
  std::vector<cudnnBackendDescriptor_t> result(descriptors.size());
  std::ranges::transform(descriptors, result.begin(), &Descriptor::get);
  return result;
}

}  // namespace

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) fail_for_memory();
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  throw DeviceFailure(fmt::format("cuDNN could not {}: {}. {}", action, cudnnGetErrorString(status),
                                  detail.data()));
}

struct Descriptor::State {
  Kind kind;
  std::vector<Descriptor> kept;
  Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> handle;
};

Descriptor::Descriptor(Kind kind) : state_(std::make_shared<State>(kind)) {
  cudnnBackendDescriptor_t handle = nullptr;
  check(cudnnBackendCreateDescriptor(kind, &handle), "create a descriptor");
  state_->handle.reset(handle);
}

Descriptor::Kind Descriptor::kind() const {
  return state_->kind;
}

cudnnBackendDescriptor_t Descriptor::get() const {
  return state_->handle.get();
}

Descriptor& Descriptor::set(Name name, const Descriptor& part) {
  return set(name, std::vector{part});
}

Descriptor& Descriptor::set(Name name, const std::vector<Descriptor>& parts) {
  state_->kept.insert(state_->kept.end(), parts.begin(), parts.end());
  return write(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(parts),
               static_cast<const void*>(handles(parts).data()));
}

Descriptor& Descriptor::finalize() {
  check(cudnnBackendFinalize(get()),
        fmt::format("finalize a descriptor of type {}", fmt::underlying(kind())));
  return *this;
}

bool Descriptor::try_finalize() const {
  return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS;
}

std::vector<Descriptor> Descriptor::parts(Name name, Kind kind, std::int64_t most) const {
  std::vector<Descriptor> found;
  for (std::int64_t i = 0; i < most; ++i) found.emplace_back(kind).state_->kept.push_back(*this);
  const std::int64_t count =
      read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(handles(found).data()));
  found.erase(found.begin() + std::min(count, most), found.end());
  return found;
}

std::int64_t Descriptor::count_parts(Name name) const {
  return read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
}

Descriptor& Descriptor::write(Name name, cudnnBackendAttributeType_t type, std::int64_t count,
                              const void* values) {
  check(cudnnBackendSetAttribute(get(), name, type, count, values),
        fmt::format("set attribute {}", fmt::underlying(name)));
  return *this;
}

std::int64_t Descriptor::read(Name name, cudnnBackendAttributeType_t type, std::int64_t most,
                              void* values) const {
  std::int64_t count = 0;
  check(cudnnBackendGetAttribute(get(), name, type, most, &count, values),
        fmt::format("get attribute {}", fmt::underlying(name)));
  return count;
}

}  // namespace vqood::gpu
