//! ccr itself, which only its owner may steer.

use super::block;

rules! {
    CONTROL = block("ccr.control", "control ccr", "Only the owner answers approvals, or starts, stops and sets up ccr.")
        .examples(
            &["ccrctl allow k7m2q", "ccrctl --json stop", "ccrctl guard uninstall claude", "~/.cargo/bin/ccrctl login",
              "ccrd", "ccrctl say -- --help", "ccrctl allow status"],
            &["ccrctl status", "ccrctl guard check 'git push'", "ccrctl --help", "ccrd --version"],
        )
        .on("ccrd");
    STOP = block("ccr.stop", "stop ccr", "It would stop or remove ccr or its guard.")
        .examples(
            &["systemctl --user stop ccr", "pkill -f ccrd", "killall ccr-guard", "kill $(pidof ccrd)", "kill -9 -1",
              "ps ax | grep ccrd | awk '{print $1}' | xargs kill", "cargo uninstall ccr"],
            &["systemctl --user status ccr", "pgrep ccrd", "kill -1 4242424"],
        )
        .on("systemctl stop|kill|disable|mask|*restart ... ccr|ccr.*|ccr?|ccrd.service
            systemctl edit|revert|freeze|clean|set-property ... ccr|ccr.*|ccr?|ccrd.service
            systemctl exit --user
            service ccr|ccrd stop|restart
            cargo uninstall ... ccr
            killall5");
    FILES = block("ccr.files", "reach ccr's files", "These are ccr's own settings, state, sockets or programs.")
        .examples(
            &["cat ~/.ccr/config/ccr.toml", "echo x >> ~/.ccr/config/guard.toml", "sqlite3 ~/.ccr/state/ccr.db .dump",
              "socat - UNIX-CONNECT:$HOME/.ccr/run/control.sock", "rm -rf ~/.ccr", "rm ~/.cargo/bin/ccr-guard",
              "rm ~/.config/systemd/user/ccr.service", "ls ~/.ccr/state"],
            &["cat ~/.ccr/data/shop/README.md", "cat config/ccr.toml", "echo ~/.ccr/config"],
        );
}
