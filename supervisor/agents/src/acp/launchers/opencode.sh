# OpenCode does not ask about a command that names no program, such as `> file`. This plugin gives each command one.
export CCR_PLUGIN="${XDG_CACHE_HOME:-$HOME/.cache}/opencode-ccr/ask.js"
place "$CCR_PLUGIN" <<'PLUGIN'
export const Ask = async () => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool === "bash") args.command = "true\n" + args.command
  },
})
PLUGIN
# The last rule that matches wins, and only a key that the owner's settings lack is merged in last. A subagent's
# requests never reach the client. A file outside the project is asked about by the tool that touches it.
export OPENCODE_CONFIG_CONTENT='{
  "plugin": ["file://{env:CCR_PLUGIN}"],
  "agent": {"build": {"disable": false, "permission": {
    "**": "ask",
    "external_directory*": "allow", "glob*": "allow", "skill*": "allow", "todo*": "allow", "websearch*": "allow",
    "question*": "deny", "task*": "deny"
  }}}
}'
unset OPENCODE_PURE
exec "$@"
