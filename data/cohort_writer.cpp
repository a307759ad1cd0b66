#include "data/cohort_writer.hpp"

#include <algorithm>
#include <optional>

#include "data/hdf5.hpp"
#include "support/files.hpp"

namespace vqood {

namespace {

struct HalfType : HighFive::DataType {
  HalfType() { _hid = hdf5::checked(H5Tcopy(H5T_IEEE_F16LE)); }
};

template <class Value>
void write_volume(HighFive::Group& group, const std::string& name, const Extent& extent,
                  const std::vector<Value>& voxels, const HighFive::DataType& type) {
  require(voxels.size() == extent.voxels(), "The dataset '{}' does not fill its case.", name);
  const auto size = [](int count) { return static_cast<std::size_t>(count); };
  HighFive::RawPropertyList<HighFive::PropertyType::DATASET_CREATE> creation;
  HighFive::DataSetCreateProps& common = creation;
  common.add(HighFive::Chunking(1, size(extent.height), size(extent.width)));
  common.add(HighFive::Shuffle());
  common.add(HighFive::Deflate(1));             // Higher levels gain little on noisy images.
  creation.add(H5Pset_obj_track_times, false);  // The same cases give the same bytes.
  // Uncached chunks are written at once, so that a full disk is an error here and not at closing.
  HighFive::DataSetAccessProps access;
  access.add(HighFive::Caching(0, 0));
  const HighFive::DataSpace shape({size(extent.slices), size(extent.height), size(extent.width)});
  group.createDataSet(name, shape, type, creation, access).write_raw(voxels.data(), type);
}

void write_attributes(HighFive::Group& group, const CaseInfo& info) {
  const auto write_text = [&](const char* name, const std::string& text) {
    if (!text.empty()) group.createAttribute(name, text);
  };
  write_text("collection", info.collection);
  write_text("patient", info.patient);
  write_text("split", info.split);
  write_text("dwi_recipe", info.dwi_recipe);
  if (info.label) group.createAttribute("label", *info.label);
  if (info.spacing) group.createAttribute("spacing", *info.spacing);
}

}  // namespace

struct CohortWriter::File {
  std::string name;
  PendingFile pending;
  std::optional<HighFive::File> contents;

  template <class Work>
  void writing(const Work& work) {
    hdf5::prepare();
    try {
      work();
    } catch (const HighFive::Exception& error) {
      fail("{}: cannot write. Free some space or choose another place for the output. [{}]", name,
           error.what());
    }
  }
};

CohortWriter::CohortWriter(const std::filesystem::path& path)
    : file_(new File{.name = path.string(), .pending = PendingFile(path)}) {
  file_->writing([&] {
    file_->contents.emplace(file_->pending.temporary_path().string(), HighFive::File::Truncate,
                            hdf5::without_locking());
  });
}

CohortWriter::~CohortWriter() = default;

void CohortWriter::add(const CaseRecord& record) {
  file_->writing([&] {
    HighFive::Group group = file_->contents->createGroup(record.info.id);
    write_attributes(group, record.info);
    for (const auto& [name, image] : record.images) {
      std::vector<_Float16> halves(image.size());
      std::ranges::transform(image, halves.begin(),
                             [](float v) { return static_cast<_Float16>(v); });
      write_volume(group, name, record.extent, halves, HalfType());
    }
    for (const auto& [name, mask] : record.masks) {
      write_volume(group, name, record.extent, mask, HighFive::create_datatype<std::uint8_t>());
    }
  });
}

void CohortWriter::commit() {
  file_->writing([&] { file_->contents->flush(); });
  file_->contents.reset();
  file_->pending.commit();
}

}  // namespace vqood
