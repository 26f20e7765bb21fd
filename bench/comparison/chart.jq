# A bar for each contest, from 1 to its speed-up, on a logarithmic axis.
include "format";
include "contests";

def chart:
  machine.cores as $cores
  | [contests as $contest | contest_speedup($contest) as $ratio | select($ratio)
     | seconds($contest.ours) as $ours | seconds($contest.theirs) as $theirs
     | $contest + {ratio: $ratio, low: (($theirs | min) / ($ours | max)),
                   high: (($theirs | max) / ($ours | min))}
     | select(.low > 0)] as $bars
  | ([$bars[].low, 0.5] | min | log2 | floor) as $left
  | ([$bars[].high, 2] | max | log2 | ceil) as $right
  | (20 * ($bars | length) + 34) as $bottom
  | {threads: "#0072b2", ranks: "#e69f00"} as $colours
  | def x: 250 + 440 * (log2 - $left) / ($right - $left) | round;
    def caption($x; $y; $anchor): "<text x=\"\($x)\" y=\"\($y)\" text-anchor=\"\($anchor)\">\(@html)</text>";
    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"750\" height=\"\($bottom + 44)\""
      + " font-family=\"sans-serif\" font-size=\"12\"><rect width=\"100%\" height=\"100%\" fill=\"white\"/>",
    ($colours | to_entries | to_entries[] | (250 + 110 * .key) as $x | .value
     | "<rect x=\"\($x)\" y=\"8\" width=\"12\" height=\"12\" fill=\"\(.value)\"/>",
       ("\($cores) \(.key)" | caption($x + 16; 18; "start"))),
    (pow(2; range($left; $right + 1))
     | "<path d=\"M\(x) 28V\($bottom)\" stroke=\"\(if . == 1 then "black" else "#ddd" end)\"/>",
       (x as $x | "\(.)×" | caption($x; $bottom + 14; "middle"))),
    ($bars | to_entries[] | (20 * .key + 32) as $y | .value | ([.ratio, 1 | x] | sort) as [$from, $to]
     | ("\(.title), beside \(.peer)" | caption(240; $y + 12; "end")),
       "<rect x=\"\($from)\" y=\"\($y)\" width=\"\($to - $from)\" height=\"16\" fill=\"\($colours[.mode])\"/>",
       "<path d=\"M\(.low | x) \($y + 8)H\(.high | x)\" stroke=\"black\"/>",
       (([.high, 1] | max | x) as $x | .ratio | fixed(2) | caption($x + 5; $y + 12; "start"))),
    ("Speed relative to the peer. The lines span the least and the most favourable pair of runs."
     | caption(440; $bottom + 34; "middle")),
    "</svg>";
