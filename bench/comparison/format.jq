# Statistics of samples, and their spelling in Markdown. Whatever was not measured is null.

def median:
  sort | if length == 0 then null else (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2 end;

def samples($name): map(select(.name == $name));
def series($name; f): samples($name) | map(f // empty);
def seconds($name): series($name; .seconds);
def over($a; $b): if $a and $b and $b > 0 then $a / $b else null end;

# How many times as fast the first series of times is as the second.
def speedup($ours; $theirs): over($theirs | median; $ours | median);

def grouped: if length > 3 then "\(.[:-3] | grouped),\(.[-3:])" else . end;

def fixed($places):
  if . == null then "–" else
    (fabs * pow(10; $places) | round | tostring | "0" * ($places + 1 - length) + .) as $digits
    | (if . < 0 then "−" else "" end) + ($digits[:($digits | length) - $places] | grouped)
      + (if $places > 0 then "." + $digits[-$places:] else "" end)
  end;

def places: if . == null or . == 0 then 0 else [2 - (fabs | log10 | floor), 0] | max end;

# At least three digits.
def figure: fixed(places);

# The median, and the range if there are several.
def spread:
  (median | places) as $places
  | (median | fixed($places))
    + (if length > 1 then " (\(min | fixed($places))–\(max | fixed($places)))" else "" end);

def scaled($factor): map(. * $factor);
def mebibytes($name): series($name; .bytes / 1048576) | max | fixed(0);

# Columns from `$numbers` on are aligned to the right.
def table($titles; $numbers; rows):
  [rows] as $rows
  | if $numbers < ($titles | length) and ($rows | all(.[$numbers:] | all(. == "–"))) then "Not measured." else
      [$titles, [range($titles | length) | if . < $numbers then "---" else "--:" end], $rows[]]
      | map("| \(join(" | ")) |") | join("\n")
    end;
