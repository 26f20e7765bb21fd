#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "hta/core/bytes.hpp"
#include "hta/network/matcher.hpp"
#include "hta/network/process.hpp"

namespace hta::detail {

/// What a set of ranks says when each has finished its work. Agreement does not rely on statement
/// numbers, so it works between ranks that have diverged, and puts them back in step.
struct Vote {
  static constexpr std::uint64_t nobody = UINT64_MAX;
  /// The level of a rank whose context is closing.
  static constexpr int leaving = 0;

  std::uint64_t rank = 0;  ///< The lowest of the set, whose hash this is.
  std::uint64_t hash = 0;
  std::uint64_t statement = 0;
  std::uint64_t stores = 0;
  std::uint64_t dissenter = nobody;  ///< A rank with another hash.
  std::uint64_t leaver = nobody;
  std::uint64_t stayers = 0;
  std::uint64_t in_flight = 0;
  std::uint64_t lowest = 0;
  std::uint64_t highest = 0;
  std::uint64_t abandoned = never;  ///< The first statement given up for lack of memory,
  std::uint64_t starved = nobody;   ///< and by whom.
  Poison poison{};

  [[gnu::cold]] std::string encode() const {
    ByteWriter out;
    for (const auto value : {rank, hash, statement, stores, dissenter, leaver, stayers, in_flight,
                             lowest, highest, abandoned, starved}) {
      out.number(value);
    }
    if (poison) out.number(poison->statement).text(poison->message);
    return out.bytes();
  }

  [[gnu::cold]] static Vote decode(const std::string& bytes) {
    ByteReader in(bytes);
    Vote vote{in.number(), in.number(), in.number(), in.number(), in.number(), in.number(),
              in.number(), in.number(), in.number(), in.number(), in.number(), in.number()};
    if (!in.done()) vote.poison = Poison(new Failure{{}, in.number(), in.text()});
    return vote;
  }

  /// `other` speaks for higher ranks.
  [[gnu::cold]] void add(const Vote& other) {
    dissenter = std::min(dissenter, other.hash != hash ? other.rank : other.dissenter);
    statement = std::max(statement, other.statement);
    stores = std::max(stores, other.stores);
    leaver = std::min(leaver, other.leaver);
    stayers += other.stayers;
    in_flight += other.in_flight;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    if (other.abandoned < abandoned) {
      abandoned = other.abandoned;
      starved = other.starved;
    }
    keep_earliest(poison, other.poison);
  }

  /// What `wait` throws, if anything.
  [[gnu::cold]] Poison verdict() const {
    if (abandoned != never) return out_of_memory(abandoned, static_cast<int>(starved), poison);
    if (dissenter == nobody && leaver == nobody) return poison;
    return make_poison(statement, [&] {
      const std::string cause =
          leaver != nobody
              ? text("rank ", leaver, " left the program early")
              : text("ranks ", rank, " and ", dissenter, " have diverged: since the last wait() ",
                     "they ran different statements, or used different arrays or shapes");
      return poison ? text(cause, "; the first failure was: ", poison->message) : cause;
    });
  }
};

/// Collective: finishes this rank's tasks, passes votes up and down a binomial tree, and starts a
/// new epoch.
[[gnu::cold]] inline Vote hold_vote(Process& process, Matcher& matcher, int level,
                                    std::uint64_t abandoned = never) {
  const bool leaving = level == Vote::leaving;
  matcher.seal(process.position().statement, leaving);
  process.drain();
  process.work_until([&] { return matcher.quiet(); });

  const int me = process.rank();
  Position& position = process.position();
  Vote vote{static_cast<std::uint64_t>(me), position.hash, position.statement, position.stores};
  (leaving ? vote.leaver : vote.stayers) = leaving ? vote.rank : 1;
  vote.lowest = vote.highest = level;
  vote.abandoned = abandoned;
  vote.starved = vote.rank;
  vote.in_flight = matcher.balance();
  vote.poison = process.failures().take_unreported();

  const auto vote_of = [&](int from) {
    std::string bytes;
    process.work_until([&] { return matcher.take_vote(from, bytes); });
    return insist([&] { return Vote::decode(bytes); });
  };
  const auto tell = [&](int to) { matcher.send_vote(to, insist([&] { return vote.encode(); })); };
  const TreeNode tree(me, process.ranks());
  for (int k = 0; k < tree.children(); ++k) vote.add(vote_of(tree.child(k)));
  if (!tree.is_root()) {
    tell(tree.parent());
    vote = vote_of(tree.parent());
  }
  for (int k = tree.children(); k-- > 0;) tell(tree.child(k));

  position = {vote.statement, 0, vote.stores, position.upsets};
  const Alarm left{vote.statement + 1, static_cast<int>(vote.leaver), Alarm::Cause::left};
  matcher.next_epoch(vote.statement, vote.leaver != Vote::nobody ? left : Alarm{});
  process.work_until([&] { return matcher.quiet(); });
  return vote;
}

}  // namespace hta::detail
