#pragma once

#include <string>
#include <utility>
#include <vector>

#include "hta/runtime/collectives.hpp"

namespace hta::detail {

struct Letter {
  int to = 0;
  std::string text;
};

/// Collective and blocking: the texts of all letters to this rank, which need not know who writes.
/// They are forwarded over distances of 1, 2, 4... ranks, so there are log P rounds and no rank
/// handles everyone's. In a dry run only a rank's letters to itself arrive.
[[gnu::cold]] inline std::vector<std::string> post(Runtime& runtime, std::vector<Letter> letters) {
  const int me = runtime.rank();
  const int ranks = runtime.ranks();
  for (int distance = 1; distance < ranks; distance *= 2) {
    ByteWriter bag;
    std::erase_if(letters, [&](const Letter& letter) {
      const bool leaves = ((letter.to - me + ranks) % ranks & distance) != 0;
      if (leaves) bag.number(letter.to).text(letter.text);
      return leaves;
    });
    PacketRef packet = make_packet(runtime, bag.bytes().data(), bag.bytes().size());
    {
      Statement statement(runtime, "post");
      statement.send(packet, (me + distance) % ranks);
      packet = statement.receive((me - distance + ranks) % ranks);
      statement.finish();
    }
    runtime.await(packet->cell);
    if (runtime.dry()) continue;
    for (ByteReader in(packet->data(), packet->size); !in.done();) {
      letters.push_back({static_cast<int>(in.number()), in.text()});
    }
  }
  std::vector<std::string> texts;
  texts.reserve(letters.size());
  for (Letter& letter : letters) texts.push_back(std::move(letter.text));
  return texts;
}

}  // namespace hta::detail
