#pragma once

#include "imaging/studies/dicom_fields.hpp"

namespace vqood::tags {

using enum Tag::Type;

inline constexpr Tag image_type{0x0008, 0x0008};
inline constexpr Tag sop_class{0x0008, 0x0016};
inline constexpr Tag instance_uid{0x0008, 0x0018};
inline constexpr Tag study_date{0x0008, 0x0020};
inline constexpr Tag study_time{0x0008, 0x0030};
inline constexpr Tag modality{0x0008, 0x0060};
inline constexpr Tag manufacturer{0x0008, 0x0070};
inline constexpr Tag series_description{0x0008, 0x103E};
inline constexpr Tag frame_type{0x0008, 0x9007};
inline constexpr Tag complex_component{0x0008, 0x9208};
inline constexpr Tag patient_id{0x0010, 0x0020};
inline constexpr Tag scanning_sequence{0x0018, 0x0020};
inline constexpr Tag scan_options{0x0018, 0x0022};
inline constexpr Tag acquisition_type{0x0018, 0x0023};
inline constexpr Tag sequence_name{0x0018, 0x0024};
inline constexpr Tag repetition_time{0x0018, 0x0080};
inline constexpr Tag echo_time{0x0018, 0x0081};
inline constexpr Tag protocol_name{0x0018, 0x1030};
inline constexpr Tag pulse_sequence_name{0x0018, 0x9005};
inline constexpr Tag echo_pulse_sequence{0x0018, 0x9008};
inline constexpr Tag echo_planar{0x0018, 0x9018};
inline constexpr Tag spectral_suppression{0x0018, 0x9025};
inline constexpr Tag directionality{0x0018, 0x9075};
inline constexpr Tag effective_echo_time{0x0018, 0x9082, fd};
inline constexpr Tag standard_b{0x0018, 0x9087, fd};
inline constexpr Tag gradient{0x0018, 0x9089, fd};
inline constexpr Tag study_uid{0x0020, 0x000D};
inline constexpr Tag series_uid{0x0020, 0x000E};
inline constexpr Tag series_number{0x0020, 0x0011};
inline constexpr Tag instance_number{0x0020, 0x0013};
inline constexpr Tag position{0x0020, 0x0032};
inline constexpr Tag orientation{0x0020, 0x0037};
inline constexpr Tag image_comments{0x0020, 0x4000};
inline constexpr Tag samples_per_pixel{0x0028, 0x0002, us};
inline constexpr Tag frame_count{0x0028, 0x0008};
inline constexpr Tag rows{0x0028, 0x0010, us};
inline constexpr Tag columns{0x0028, 0x0011, us};
inline constexpr Tag pixel_spacing{0x0028, 0x0030};
inline constexpr Tag bits_allocated{0x0028, 0x0100, us};
inline constexpr Tag bits_stored{0x0028, 0x0101, us};
inline constexpr Tag pixel_representation{0x0028, 0x0103, us};
inline constexpr Tag rescale_intercept{0x0028, 0x1052};
inline constexpr Tag rescale_slope{0x0028, 0x1053};
inline constexpr Tag pixel_data{0x7FE0, 0x0010};

// The functional groups of an enhanced image.
inline constexpr Tag timing_group{0x0018, 0x9112};
inline constexpr Tag echo_group{0x0018, 0x9114};
inline constexpr Tag diffusion_group{0x0018, 0x9117};
inline constexpr Tag type_group{0x0018, 0x9226};
inline constexpr Tag position_group{0x0020, 0x9113};
inline constexpr Tag orientation_group{0x0020, 0x9116};
inline constexpr Tag measures_group{0x0028, 0x9110};
inline constexpr Tag rescale_group{0x0028, 0x9145};
inline constexpr Tag shared_groups{0x5200, 0x9229};
inline constexpr Tag frame_groups{0x5200, 0x9230};

// The makers' own.
inline constexpr Tag siemens_b{0x0019, 0x0C, text, "siemens mr header"};
inline constexpr Tag siemens_csa{0x0029, 0x10, text, "siemens csa header"};
inline constexpr Tag ge_b{0x0043, 0x39, text, "gems_parm_01"};
inline constexpr Tag uih_b{0x0065, 0x09, fd, "image private header"};
inline constexpr Tag philips_b{0x2001, 0x03, fl, "philips imaging dd 001"};
inline constexpr Tag philips_direction{0x2001, 0x04, text, "philips imaging dd 001"};
inline constexpr Tag philips_slope{0x2005, 0x0E, fl, "philips mr imaging dd 001"};
inline constexpr Tag philips_frame{0x2005, 0x0F, text, "philips mr imaging dd 005"};

}  // namespace vqood::tags
