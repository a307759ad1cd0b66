#include "data/hdf5.hpp"

#include <H5Zdevelop.h>

#include <cstddef>

extern "C" {
#include <liblzf/lzf.h>
}

namespace vqood::hdf5 {

namespace {

/// An HDF5 filter: it replaces `*buffer` and returns the new size, or 0 for a failure.
std::size_t decompress_lzf(unsigned /*flags*/, std::size_t parameter_count,
                           const unsigned* parameters, std::size_t size, std::size_t* capacity,
                           void** buffer) {
  if (parameter_count < 3) return 0;
  const unsigned room = parameters[2];  // Where h5py records the size of a chunk.
  void* plain = H5allocate_memory(room, false);
  if (plain == nullptr) return 0;
  const unsigned plain_size = lzf_decompress(*buffer, static_cast<unsigned>(size), plain, room);
  if (plain_size != room) {
    H5free_memory(plain);
    return 0;
  }
  H5free_memory(*buffer);
  *buffer = plain;
  *capacity = room;
  return plain_size;
}

constexpr H5Z_class2_t lzf_class{.version = H5Z_CLASS_T_VERS,
                                 .id = lzf_filter,
                                 .encoder_present = 0,
                                 .decoder_present = 1,
                                 .name = "lzf",
                                 .filter = decompress_lzf};

}  // namespace

void prepare() {
  [[maybe_unused]] thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  [[maybe_unused]] static const herr_t registered = H5Zregister(&lzf_class);
}

HighFive::FileAccessProps without_locking() {
  HighFive::RawPropertyList<HighFive::PropertyType::FILE_ACCESS> access;
  access.add(H5Pset_file_locking, false, true);
  return access;
}

}  // namespace vqood::hdf5
