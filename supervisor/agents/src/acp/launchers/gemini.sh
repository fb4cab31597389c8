# Gemini CLI takes a policy only as a file, and starts without a word if that is missing or overruled.
for theirs in /etc/gemini-cli/policies/*.toml; do
    [ ! -e "$theirs" ] || unfit "$theirs overrules ccr's policy, so Gemini CLI could run tools unasked."
done
policy="${GEMINI_CLI_HOME:-$HOME}/.gemini/ccr-policy.toml"
place "$policy" <<'POLICY'
[[rule]]
toolName = "*"
# Under a rule with no pattern, a command that Gemini CLI thinks safe, such as `cat .env`, runs unasked.
argsPattern = "."
decision = "ask_user"
priority = 998

[[rule]]
toolName = [
    "activate_skill", "glob", "google_web_search", "list_background_processes", "list_directory",
    "read_background_output", "update_topic", "write_todos",
]
decision = "allow"
priority = 999

# The protocol carries neither a subagent's requests nor questions.
[[rule]]
toolName = ["ask_user", "enter_plan_mode", "invoke_agent"]
decision = "deny"
priority = 999
POLICY
exec "$@" --admin-policy "$policy"
