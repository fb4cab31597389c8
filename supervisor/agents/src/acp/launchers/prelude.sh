set -e
# The driver reads this line, and its caller then ends the process.
unfit() { printf 'ccr-unfit: %s\n' "$1"; cat >/dev/null; exit 1; }
command -v "$1" >/dev/null || unfit "\`$1\` was not found. Install it, or put its full path in the agent's command."
# Writes standard input to a file in one step: sessions start side by side, and none may read half of it.
place() { mkdir -p "${1%/*}"; draft=$(mktemp "$1.XXXXXX"); cat >"$draft"; mv -f "$draft" "$1"; }
