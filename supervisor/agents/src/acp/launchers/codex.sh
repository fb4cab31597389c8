# Codex runs a command unasked, and outside its sandbox, if a rule saved in its home allows it. So it gets a home with
# the owner's login and settings, and no rules.
theirs="${CODEX_HOME:-$HOME/.codex}"
export CODEX_HOME="$theirs/ccr"
mkdir -p "$CODEX_HOME"
rm -rf "$CODEX_HOME/rules"
for name in auth.json config.toml .env AGENTS.md skills; do
    [ ! -e "$theirs/$name" ] || ln -sfT "../$name" "$CODEX_HOME/$name"
done
exec "$@"
