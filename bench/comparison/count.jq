# The lines and operations of the source on the input, without blank lines and comments. Operations
# are operators, calls, subscripts, branches and loops; declarations with arguments count as calls.

def tally($operation):
  map(select(test("\\S"))) | {lines: length, operations: (map([scan($operation)] | length) | add)};

# Relies on clang-format, which puts spaces around binary operators but not templates or references.
def cpp:
  [inputs | gsub("\"(\\\\.|[^\"\\\\])*\""; "\"\"") | gsub("/\\*.*?\\*/|//.*"; "") | sub("^#.*"; "#")]
  | tally("(?<= )(?:[-+*/%^&|<>=!?]|&&|\\|\\||<<|>>)=?(?= |$)|\\+\\+|--|(?<![\\w\\]])[-!](?=[\\w(])"
          + "|(?<=[\\w>\\])])[(\\[]|\\b(?:if|for|while|case)\\b");

# OpenMP's directives are code.
def fortran:
  [inputs | ascii_downcase | gsub("'[^']*'|\"[^\"]*\""; "''") | sub("^\\s*!\\$"; "") | sub("!.*"; "")]
  | tally("\\*\\*|[<>=/]=|(?<![0-9.][de])[-+]|(?<![(,])\\*|[/<>=]|\\.(?:eq|ne|[lg][te]|and|or|not)\\."
          + "|(?<!end )\\b(?:if|do|elseif|case)\\b *\\(?|\\w *\\(");
