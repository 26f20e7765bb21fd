"""python3 -m comparison.count cpp|fortran: the lines and operations of standard input, as JSON.

Blank lines and comments do not count. Operations are operators, calls, subscripts, branches and
loops; declarations with arguments count as calls.
"""

import json
import re
import sys

# It relies on clang-format, which puts spaces around binary operators, but not around templates.
CPP_OPERATION = (
    r"(?<= )(?:[-+*/%^&|<>=!?]|&&|\|\||<<|>>)=?(?= |$)|\+\+|--|(?<![\w\]])[-!](?=[\w(])"
    r"|(?<=[\w>\])])[(\[]|\b(?:if|for|while|case)\b"
)
FORTRAN_OPERATION = (
    r"\*\*|[<>=/]=|(?<![0-9.][de])[-+]|(?<![(,])\*|[/<>=]|\.(?:eq|ne|[lg][te]|and|or|not)\."
    r"|(?<!end )\b(?:if|do|elseif|case)\b *\(?|\w *\("
)


def cpp_code(line: str) -> str:
    line = re.sub(r'"(\\.|[^"\\])*"', '""', line)
    return re.sub("^#.*", "#", re.sub(r"/\*.*?\*/|//.*", "", line))


def fortran_code(line: str) -> str:
    """OpenMP's directives are code."""
    line = re.sub("'[^']*'|\"[^\"]*\"", "''", line.lower())
    return re.sub("!.*", "", re.sub(r"^\s*!\$", "", line))


def main() -> None:
    languages = {"cpp": (cpp_code, CPP_OPERATION), "fortran": (fortran_code, FORTRAN_OPERATION)}
    code_of, operation = languages[sys.argv[1]]
    lines = [code for line in sys.stdin.read().splitlines() if (code := code_of(line)).strip()]
    operations = sum(len(re.findall(operation, line)) for line in lines)
    print(json.dumps({"lines": len(lines), "operations": operations}))


if __name__ == "__main__":
    main()
