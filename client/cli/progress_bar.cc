#include "client/cli/progress_bar.h"

#include <unistd.h>

#include <array>
#include <iostream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "indicators/progress_bar.hpp"

namespace knaster::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(100);
constexpr char kEraseToEnd[] = "\033[K";

}  // namespace

ProgressBar::ProgressBar(bool wanted)
    : enabled_(wanted && isatty(STDERR_FILENO) != 0), next_draw_(absl::Now() + kRedrawInterval) {}

// Whether to draw now.
bool ProgressBar::Due() {
  if (!enabled_ || absl::Now() < next_draw_) return false;
  next_draw_ = absl::Now() + kRedrawInterval;
  visible_ = true;
  return true;
}

void ProgressBar::Update(std::string_view label, uint64_t done, uint64_t total) {
  if (total != 0 && done >= total) return Clear();
  if ((total == 0 && done == 0) || !Due()) return;

  std::ostringstream line;
  if (total == 0) {
    line << '\r' << label << ' ' << HumanBytes(done);
  } else {
    namespace option = indicators::option;
    indicators::ProgressBar bar(option::Stream{line}, option::BarWidth{30}, option::MaxProgress{total},
                                option::PrefixText{absl::StrFormat("%-10s", label)}, option::ShowPercentage{true},
                                option::PostfixText{absl::StrFormat("of %s", HumanBytes(total))});
    bar.set_progress(done);
  }
  // The library pads to the width of standard output, which need not be this terminal.
  std::cerr << absl::StripTrailingAsciiWhitespace(line.view()) << kEraseToEnd << std::flush;
}

void ProgressBar::Show(std::string_view status) {
  if (Due()) std::cerr << '\r' << status << kEraseToEnd << std::flush;
}

void ProgressBar::Clear() {
  if (visible_) std::cerr << '\r' << kEraseToEnd << std::flush;
  visible_ = false;
}

std::string HumanBytes(uint64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return absl::StrFormat("%d B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return absl::StrFormat("%.1f %s", amount, kUnits[unit]);
}

}  // namespace knaster::cli
