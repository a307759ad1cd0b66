#pragma once

#include <string_view>

namespace vqood {

/// Whether no attribute of a DICOM file claims more bytes than the file has left. GDCM allocates
/// what an attribute claims, up to 4 GB, before it finds out. Any bytes may be given.
bool lengths_fit(std::string_view file, bool with_pixels);

}  // namespace vqood
