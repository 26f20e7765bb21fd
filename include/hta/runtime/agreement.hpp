#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "hta/runtime/bytes.hpp"
#include "hta/runtime/mailbox.hpp"
#include "hta/runtime/runtime.hpp"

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
  Poison poison{};

  [[gnu::cold]] std::string encode() const {
    ByteWriter out;
    for (const auto value :
         {rank, hash, statement, stores, dissenter, leaver, stayers, in_flight, lowest, highest}) {
      out.number(value);
    }
    if (poison) out.number(poison->statement).text(poison->message);
    return out.bytes();
  }

  [[gnu::cold]] static Vote decode(const std::string& bytes) {
    ByteReader in(bytes);
    Vote vote{in.number(), in.number(), in.number(), in.number(), in.number(),
              in.number(), in.number(), in.number(), in.number(), in.number()};
    if (!in.done()) vote.poison = std::make_shared<const Failure>(Failure{in.number(), in.text()});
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
    keep_earliest(poison, other.poison);
  }

  /// What `wait` throws, if anything.
  [[gnu::cold]] Poison verdict() const {
    std::string message;
    if (leaver != nobody) {
      message = text("rank ", leaver, " left the program early");
    } else if (dissenter != nobody) {
      message = text("ranks ", rank, " and ", dissenter, " have diverged: since the last wait() ",
                     "they ran different statements, or used different arrays or shapes");
    } else {
      return poison;
    }
    if (poison) message += text("; the first failure was: ", poison->message);
    return std::make_shared<const Failure>(Failure{statement, message});
  }
};

/// Collective: finishes this rank's tasks, passes votes up and down a binomial tree, and starts a
/// new epoch.
[[gnu::cold]] inline Vote hold_vote(Runtime& runtime, Mailbox& mailbox, int level) {
  const bool leaving = level == Vote::leaving;
  mailbox.seal(leaving);
  runtime.drain();
  runtime.work_until([&] { return mailbox.quiet(); });

  const int me = runtime.rank();
  Position& position = runtime.position();
  Vote vote{static_cast<std::uint64_t>(me), position.hash, position.statement, position.stores};
  (leaving ? vote.leaver : vote.stayers) = leaving ? vote.rank : 1;
  vote.lowest = vote.highest = level;
  vote.in_flight = mailbox.balance();
  vote.poison = runtime.failures().take_unreported();

  const auto vote_of = [&](int from) {
    std::string bytes;
    runtime.work_until([&] { return mailbox.take_vote(from, bytes); });
    return Vote::decode(bytes);
  };
  int bit = 1;
  for (; bit < runtime.ranks() && (me & bit) == 0; bit *= 2) {
    if (me + bit < runtime.ranks()) vote.add(vote_of(me + bit));
  }
  if (me != 0) {
    mailbox.send_vote(me - bit, vote.encode());
    vote = vote_of(me - bit);
  }
  for (bit /= 2; bit > 0; bit /= 2) {
    if (me + bit < runtime.ranks()) mailbox.send_vote(me + bit, vote.encode());
  }

  position = {vote.statement, 0, vote.stores, position.upsets};
  mailbox.next_epoch(vote.statement);
  runtime.work_until([&] { return mailbox.quiet(); });
  return vote;
}

}  // namespace hta::detail
