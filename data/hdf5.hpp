#pragma once

#include <highfive/highfive.hpp>
#include <string_view>

#include "support/error.hpp"

#ifndef H5_HAVE_THREADSAFE
#error "vqood needs a thread-safe build of HDF5, such as conda-forge's or Debian's"
#endif

namespace vqood::hdf5 {

/// The number under which h5py's lzf filter is registered.
inline constexpr H5Z_filter_t lzf_filter = 32000;

/// Teaches HDF5 to read lzf, and stops it from printing its error stack on the calling thread.
void prepare();

/// File locks fail on read-only mounts and on many cluster file systems.
HighFive::FileAccessProps without_locking();

/// Runs `work`, and words a failure of HDF5 for the user. `where` names what is being read.
template <class Work>
auto reading(std::string_view where, const Work& work) {
  prepare();
  try {
    return work();
  } catch (const HighFive::Exception& error) {
    fail("{}: cannot be read, so the file is truncated or damaged. Copy or write it again. [{}]",
         where, error.what());
  }
}

/// Turns the result of a call to HDF5's C interface into HighFive's kind of failure.
template <class Status>
Status checked(Status status) {
  if (status < 0) HighFive::HDF5ErrMapper::ToException<HighFive::ObjectException>("HDF5:");
  return status;
}

}  // namespace vqood::hdf5
