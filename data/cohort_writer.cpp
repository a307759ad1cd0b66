#include "data/cohort_writer.hpp"

#include <array>
#include <optional>

#include "data/attributes.hpp"
#include "data/hdf5.hpp"
#include "support/files.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

struct HalfType : HighFive::DataType {
  HalfType() { _hid = hdf5::checked(H5Tcopy(H5T_IEEE_F16LE)); }
};

void write_volume(HighFive::Group& group, const std::string& name, const Extent& extent,
                  const PackedCase::Chunks& chunks, const HighFive::DataType& type) {
  const auto size = [](int count) { return static_cast<std::size_t>(count); };
  HighFive::RawPropertyList<HighFive::PropertyType::DATASET_CREATE> creation;
  HighFive::DataSetCreateProps& common = creation;
  common.add(HighFive::Chunking(1, size(extent.height), size(extent.width)));
  common.add(HighFive::Shuffle());
  common.add(HighFive::Deflate(deflate_level));
  creation.add(H5Pset_obj_track_times, false);  // The same cases give the same bytes.
  const HighFive::DataSpace shape({size(extent.slices), size(extent.height), size(extent.width)});
  const HighFive::DataSet dataset = group.createDataSet(name, shape, type, creation);
  for (std::size_t slice = 0; slice < chunks.size(); ++slice) {
    const std::array<hsize_t, 3> origin{slice, 0, 0};
    hdf5::checked(H5Dwrite_chunk(dataset.getId(), H5P_DEFAULT, 0, origin.data(),
                                 chunks[slice].size(), chunks[slice].data()));
  }
}

}  // namespace

struct CohortWriter::File {
  fs::path path;
  Mode mode;
  PendingFile pending;
  std::optional<HighFive::File> contents;

  template <class Work>
  void writing(const Work& work) {
    const auto cannot_write = [&](const std::exception& cause) {
      fail("{}: cannot write. Free some space or choose another place for the output. [{}]",
           path.string(), cause.what());
    };
    hdf5::prepare();
    try {
      work();
    } catch (const HighFive::Exception& error) {
      cannot_write(error);
    } catch (const fs::filesystem_error& error) {
      cannot_write(error);
    }
  }
};

CohortWriter::CohortWriter(const fs::path& path, Mode mode)
    : file_(new File{
          .path = path,
          .mode = mode,
          .pending = PendingFile(path, mode == Mode::add ? Writers::one : Writers::many)}) {
  file_->writing([&] {
    const fs::path& temporary = file_->pending.temporary_path();
    const bool has_cases = mode == Mode::add && fs::exists(path) && !fs::is_empty(path);
    if (has_cases) fs::copy_file(path, temporary, fs::copy_options::overwrite_existing);
    file_->contents.emplace(temporary.string(),
                            has_cases ? HighFive::File::ReadWrite : HighFive::File::Truncate,
                            hdf5::without_locking());
  });
}

CohortWriter::~CohortWriter() = default;

void CohortWriter::add(const PackedCase& packed) {
  file_->writing([&] {
    HighFive::Group group = file_->contents->createGroup(packed.info.id);
    write_attributes(group, packed.info);
    for (const auto& [name, image] : packed.images) {
      write_volume(group, name, packed.extent, image, HalfType());
    }
    for (const auto& [name, mask] : packed.masks) {
      write_volume(group, name, packed.extent, mask, HighFive::create_datatype<std::uint8_t>());
    }
  });
}

void CohortWriter::commit() {
  file_->writing([&] { file_->contents->flush(); });
  file_->contents.reset();
  if (file_->mode == Mode::add) {
    file_->pending.overwrite();
  } else {
    file_->pending.commit();
  }
}

}  // namespace vqood
