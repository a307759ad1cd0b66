#include <algorithm>
#include <cmath>
#include <memory>
#include <tuple>

#include "imaging/studies/series.hpp"
#include "imaging/studies/text.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

using Candidates = std::vector<Series*>;

/// The images of a series at one b-value, or all of a series that has none.
struct Pick {
  Series* series = nullptr;
  std::optional<float> b;

  [[nodiscard]] std::string mention() const {
    return b ? fmt::format("{} at b = {}", series->mention, *b) : series->mention;
  }
  [[nodiscard]] Image read() const { return series->read(b); }
};

struct Pair {
  Pick low;
  Pick high;

  /// How far it is from a b in 0-100 and one in 800-1000.
  [[nodiscard]] float miss() const {
    return std::max(*low.b - 100, 0.0F) / 800 +
           std::abs(std::log(*high.b / std::clamp(*high.b, 800.0F, 1000.0F)));
  }
  /// One of them was then most likely computed from the other's series.
  [[nodiscard]] bool mixes_kinds() const {
    return low.series->acquisition.is_processed() != high.series->acquisition.is_processed();
  }
  /// The ADC then holds some of the T2 decay too.
  [[nodiscard]] bool echoes_differ() const {
    return std::abs(low.series->acquisition.echo_time - high.series->acquisition.echo_time) > 1;
  }
};

struct Selection {
  FoundStudy found;
  Series* t2w = nullptr;
  std::optional<Pair> pair;
  Series* adc = nullptr;
  std::optional<Pick> high_b;
};

/// In steps of 5%, so that a repeat of a series ties with it. An unknown size comes last.
double coarseness(const Series& series) {
  const double volume = series.spacing[0] * series.spacing[1] * series.spacing[2];
  return volume > 0 ? std::round(20 * std::log(volume)) : HUGE_VAL;
}

bool is_named(const Series& series, std::string_view name) {
  if (is_digits(name)) return to_number(name) == series.number;
  const std::string part = lower_case(name);
  return has_part(lower_case(series.summary.description), {part}) ||
         lower_case(series.summary.series) == part;
}

/// All the series, or those that the request names.
Candidates candidates(std::vector<Series>& all, std::string_view request) {
  const std::vector<std::string_view> names = pieces(request, ",");
  Candidates found;
  for (Series& series : all) {
    const auto names_it = [&](std::string_view name) { return is_named(series, unpadded(name)); };
    if (names.empty() || std::ranges::any_of(names, names_it)) found.push_back(&series);
  }
  return found;
}

template <class Rank>
Series* best_of(const Candidates& among, Rank rank) {
  return among.empty() ? nullptr : *std::ranges::min_element(among, {}, rank);
}

Series* choose_t2(Candidates among, bool requested) {
  if (!requested) {
    std::erase_if(among, [](const Series* s) { return s->contrast != Contrast::t2w || !s->axial; });
  }
  return best_of(among, [](const Series* s) {
    const Acquisition& a = s->acquisition;
    return std::tuple(s->contrast != Contrast::t2w, !s->axial, s->thin, a.is_fat_suppressed(),
                      a.is_derived(), a.three_d, coarseness(*s), a.is_uncorrected_copy(),
                      -s->number);
  });
}

bool can_be_fitted(const Pair& pair) {
  const Series& low = *pair.low.series;
  const Series& high = *pair.high.series;
  return *pair.high.b >= 300 && *pair.high.b - *pair.low.b >= 200 && low.axial == high.axial &&
         std::abs(low.spacing[0] - high.spacing[0]) < 0.01;
}

std::optional<Pair> choose_pair(const Candidates& among) {
  constexpr std::size_t most_picks = 1024;  // Every two are compared.
  std::vector<Pick> picks;
  for (Series* series : among) {
    if (series->contrast != Contrast::diffusion) continue;
    for (const float b : series->summary.b_values) picks.push_back({series, b});
  }
  picks.resize(std::min(picks.size(), most_picks));
  const auto rank = [](const Pair& p) {
    const Series& high = *p.high.series;
    return std::tuple(!high.axial, p.mixes_kinds(), p.echoes_differ(), p.miss(),
                      p.low.series != &high, -*p.low.b, -*p.high.b, coarseness(high),
                      high.acquisition.is_uncorrected_copy(), -high.number, -p.low.series->number);
  };
  std::optional<Pair> best;
  for (const Pick& low : picks) {
    for (const Pick& high : picks) {
      const Pair pair{low, high};
      if (can_be_fitted(pair) && (!best || rank(pair) < rank(*best))) best = pair;
    }
  }
  return best;
}

Series* choose_adc(Candidates among) {
  std::erase_if(among, [](const Series* s) { return s->contrast != Contrast::adc; });
  return best_of(among,
                 [](const Series* s) { return std::tuple(!s->axial, coarseness(*s), -s->number); });
}

std::optional<Pick> choose_high_b(Candidates among) {
  const auto highest = [](const Series* s) {
    const std::vector<float>& b_values = s->summary.b_values;
    return b_values.empty() ? std::nullopt : std::optional(b_values.back());
  };
  std::erase_if(among, [&](const Series* s) {
    return s->contrast != Contrast::high_b &&
           (s->contrast != Contrast::diffusion || highest(s) < 800);
  });
  Series* best = best_of(among, [&](const Series* s) {
    const bool is_just_dwi = !has_part(s->acquisition.description, {"hbv", "high", "calc"});
    return std::tuple(!s->axial, -highest(s).value_or(is_just_dwi ? 0 : 1400), -s->number);
  });
  if (best == nullptr) return {};
  return Pick{best, highest(best)};
}

std::string unmatched(std::string_view request) {
  return fmt::format("no series fits \"{}\". `vqood-prep --list` shows what there is.", request);
}

void choose(Selection& chosen, const SeriesRequest& request) {
  FoundStudy& found = chosen.found;
  chosen.t2w = choose_t2(candidates(found.series, request.t2w), !request.t2w.empty());
  if (chosen.t2w == nullptr && found.fault.empty()) {
    found.fault = request.t2w.empty() ? "there is no axial T2 series. `vqood-prep --list` shows "
                                        "what there is, and --t2w chooses one."
                                      : unmatched(request.t2w);
  }
  const Candidates diffusion = candidates(found.series, request.diffusion);
  chosen.pair = choose_pair(diffusion);
  if (chosen.pair) return;
  chosen.adc = choose_adc(diffusion);
  chosen.high_b = choose_high_b(diffusion);
  if (!request.diffusion.empty() && chosen.adc == nullptr && !chosen.high_b &&
      found.fault.empty()) {
    found.fault = unmatched(request.diffusion);
  }
}

void show_roles(const Selection& chosen) {
  if (chosen.t2w != nullptr) chosen.t2w->summary.role = "t2w";
  if (chosen.pair) {
    chosen.pair->low.series->summary.role = chosen.pair->high.series->summary.role = "diffusion";
  }
  if (chosen.adc != nullptr) chosen.adc->summary.role = "adc";
  if (chosen.high_b) chosen.high_b->series->summary.role = "high-b";
}

void read_pair(const Pair& pair, StudyImages& images) {
  images.diffusion.push_back({*pair.low.b, pair.low.read()});
  images.diffusion.push_back({*pair.high.b, pair.high.read()});
  images.series_used +=
      fmt::format("; diffusion: {} and {}", pair.low.mention(), pair.high.mention());
  if (pair.miss() > 0) {
    images.notes.push_back(fmt::format(
        "The ADC is fitted through b = {} and {}, for want of a b in 0-100 and one in 800-1000.",
        *pair.low.b, *pair.high.b));
  }
  if (pair.echoes_differ()) {
    images.notes.emplace_back("The diffusion images differ in echo time, which biases the ADC.");
  }
}

StudyImages read_selection(const Selection& chosen, bool with_diffusion) {
  require(chosen.found.fault.empty(), "{}", chosen.found.fault);
  StudyImages images{.t2w = chosen.t2w->read({}),
                     .series_used = "t2w: " + chosen.t2w->mention,
                     .notes = chosen.found.notes};
  if (!is_axial(images.t2w.grid)) images.notes.emplace_back("The T2 is not axial.");
  if (chosen.t2w->acquisition.is_fat_suppressed()) {
    images.notes.emplace_back("The T2 is fat-suppressed.");
  }
  if (!with_diffusion) return images;

  if (chosen.pair) read_pair(*chosen.pair, images);
  if (chosen.adc != nullptr) {
    images.adc = chosen.adc->read({});
    images.series_used += "; adc: " + chosen.adc->mention;
  }
  if (chosen.high_b) {
    images.high_b = chosen.high_b->read();
    images.series_used += "; high-b: " + chosen.high_b->mention();
  }
  return images;
}

}  // namespace

Study select_series(FoundStudy found, const SeriesRequest& request) {
  Study study = found.study;
  const auto chosen = std::make_shared<Selection>(Selection{std::move(found)});
  choose(*chosen, request);
  show_roles(*chosen);
  for (const Series& series : chosen->found.series) study.series.push_back(series.summary);
  study.read = [chosen](bool with_diffusion) {
    try {
      return read_selection(*chosen, with_diffusion);
    } catch (const Error& error) {
      fail("Case {}: {}", chosen->found.study.id, error.what());
    }
  };
  return study;
}

}  // namespace vqood
