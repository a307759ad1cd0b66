#include "imaging/studies/dicom_lengths.hpp"

#include <gdcmVR.h>

#include <cstdint>
#include <cstring>

#include "imaging/studies/text.hpp"

namespace vqood {

namespace {

constexpr std::uint32_t undefined_length = 0xFFFFFFFF;

/// What comes before an attribute's value.
struct Lead {
  std::uint16_t group = 0;
  std::uint16_t element = 0;
  std::string_view vr;
  std::uint32_t length = 0;
  std::size_t size = 8;

  [[nodiscard]] bool is(std::uint16_t in_group, std::uint16_t number) const {
    return group == in_group && element == number;
  }
};

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

/// Even a file of explicit VRs has none for items, or inside a sequence of VR UN.
Lead lead_of(std::string_view bytes, bool implicit) {
  Lead lead{.group = number_at<std::uint16_t>(bytes, 0),
            .element = number_at<std::uint16_t>(bytes, 2),
            .length = number_at<std::uint32_t>(bytes, 4)};
  if ((implicit && lead.group != 2) || lead.group == 0xFFFE) return lead;
  const char letters[] = {bytes[4], bytes[5], 0};
  if (!gdcm::VR::IsValid(letters)) return lead;
  lead.vr = bytes.substr(4, 2);
  const bool is_long = gdcm::VR::GetLength(gdcm::VR::GetVRType(letters)) == 4;
  lead.length = is_long ? number_at<std::uint32_t>(bytes, 8) : number_at<std::uint16_t>(bytes, 6);
  lead.size = is_long ? 12 : 8;
  return lead;
}

}  // namespace

bool lengths_fit(std::string_view file, bool with_pixels) {
  if (file.size() >= 132 && file.substr(128, 4) == "DICM") file.remove_prefix(132);
  std::string_view syntax;
  bool in_fragments = false;
  while (file.size() >= 12) {
    const Lead lead = lead_of(file, syntax == "1.2.840.10008.1.2");
    // Big-endian and deflated data sets, both rare, are left to GDCM.
    if (lead.group != 2 && is_one_of(syntax, {"1.2.840.10008.1.2.2", "1.2.840.10008.1.2.1.99"}))
      break;
    const bool is_pixels = lead.is(0x7FE0, 0x0010);
    if (is_pixels && (!with_pixels || lead.length != undefined_length)) break;
    file.remove_prefix(lead.size);
    const bool is_item = lead.is(0xFFFE, 0xE000);
    in_fragments = is_pixels || (in_fragments && is_item);
    if (lead.length == undefined_length && !(is_item && in_fragments)) continue;
    if (lead.length > file.size()) return false;
    if (lead.is(2, 0x0010)) syntax = unpadded(file.substr(0, lead.length));
    const bool holds_attributes = lead.vr == "SQ" || (is_item && !in_fragments);
    if (!holds_attributes) file.remove_prefix(lead.length);
  }
  return true;
}

}  // namespace vqood
