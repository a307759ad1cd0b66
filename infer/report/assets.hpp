#pragma once

#include <string_view>

namespace vqood {

struct Asset {
  std::string_view sha256;
  std::string_view text;
};

/// The files of page/, which embed.cmake joins by kind.
namespace assets {
extern const Asset markup;
extern const Asset style;
extern const Asset script;
}  // namespace assets

}  // namespace vqood
