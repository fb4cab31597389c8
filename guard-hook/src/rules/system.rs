//! The machine: privilege, services, users, disks, the network, power, and what runs later.

use super::{ask, block};

rules! {
    PRIVILEGE = ask("system.privilege", "act as root", "It runs with another user's privileges.")
        .examples(
            &["sudo apt-get install jq", "su -c id", "doas ls", "chmod u+s tool", "chmod 4755 tool"],
            &["chmod 755 tool", "which sudo"],
        )
        .on("setcap|visudo|setenforce|aa-disable|aa-complain|aa-teardown|chroot|nsenter");
    SUDO_IN_SANDBOX = block("system.sudo-in-sandbox", "act as root",
        "sudo cannot work inside ccr's sandbox. Ask the owner to run it.")
        .examples(&["sudo make install"], &["make"]);
    PERMISSIONS = ask("system.permissions", "change permissions", "It changes who may use files outside the project.")
        .examples(
            &["chmod -R 777 /", "chown me /etc/hosts", "chmod -w ~/todo.txt"],
            &["chmod +x run.sh", "chmod -R u+w build"],
        );
    SERVICE = ask("system.service", "change a service", "It starts, stops or changes a service.")
        .examples(
            &["systemctl restart nginx", "service postgresql stop", "systemctl --user enable --now x",
              "pm2 delete all"],
            &["systemctl status nginx", "service nginx status", "journalctl -u nginx", "pm2 list"],
        )
        .on("systemctl start|stop|*restart|reload|kill|enable|disable|reenable
            systemctl mask|unmask|edit|link|revert|preset*|isolate|freeze
            systemctl daemon-reload|daemon-reexec|set-*|clean
            service|rc-service|invoke-rc.d * start|stop|restart|reload|force-reload
            update-rc.d|chkconfig|rc-update * *
            supervisorctl|sv start|stop|restart|reload|shutdown|update|remove|down
            pm2 stop|restart|reload|delete|del|kill|startup
            brew services start|stop|restart
            launchctl load|unload|bootstrap|bootout|remove|stop|disable
            nginx -s
            apachectl|apache2ctl start|stop|restart|graceful
            journalctl --vacuum-*|--rotate");
    POWER = ask("system.power", "shut down or restart", "It shuts down, suspends or restarts the machine.")
        .examples(&["shutdown -h now", "reboot", "systemctl suspend", "init 0"], &["last reboot", "shutdown --help"])
        .on("shutdown|reboot|poweroff|halt|kexec|pm-suspend|rtcwake
            init|telinit 0|1|6|s|S
            systemctl|loginctl reboot|soft-reboot|poweroff|halt|suspend*
            systemctl|loginctl hibernate|hybrid-sleep|kexec|rescue|emergency");
    USERS = ask("system.users", "change users", "It changes accounts, groups, passwords or logins.")
        .examples(&["useradd x", "usermod -aG docker me", "passwd"], &["id", "getent passwd", "passwd -S"])
        .on("useradd|userdel|usermod|adduser|deluser|groupadd|groupdel
            groupmod|addgroup|delgroup|gpasswd|chpasswd|chsh|vipw|newusers
            passwd !-S|--status
            chage !-l|--list
            loginctl terminate-*|kill-*|*-linger");
    DISKS = ask("system.disks", "change disks", "It changes partitions, volumes or mounts.").for_good()
        .examples(
            &["fdisk /dev/sda", "umount /mnt", "mount /dev/sdb1 /mnt", "lvremove vg/x", "zfs destroy tank/x"],
            &["fdisk -l", "mount", "lsblk", "zfs list", "parted /dev/sda print", "mount -t ext4"],
        )
        .on("fdisk|sfdisk|cfdisk|gdisk|sgdisk|parted ... /dev/* !-l|--list|-p|--print|-d|--dump !print
            parted ... rm|mkpart|resizepart
            mount * !-t|-l
            mount ... /*
            mount -a|--all
            umount|swapoff|lvremove|vgremove|pvremove|lvreduce
            lvresize|lvextend|lvcreate|vgcreate|pvcreate|vgreduce|grub-install
            swapon !-s|--show
            fsck|e2fsck|resize2fs|tune2fs|xfs_repair ... /dev/* !-n|-N|-l
            losetup -d|-D|-f|--detach|--find
            cryptsetup !status|luksDump|isLuks|benchmark
            mdadm -C|--create|-S|--stop|--zero-superblock|-f|--fail|-r|--remove|-G|--grow
            dmsetup remove*|create
            zfs|zpool destroy|rollback|create|remove|detach|export|labelclear|set|rename
            btrfs * delete|del|remove|resize");
    NETWORK = ask("system.network", "change the firewall or network",
        "It changes the firewall or the network, or opens a tunnel in.")
        .examples(
            &["iptables -F", "ufw disable", "nft flush ruleset", "ip link set eth0 down", "ngrok http 3000"],
            &["iptables -nvL", "ufw status", "ip addr show", "nft list ruleset"],
        )
        .on("iptables|ip6tables|ebtables -A|-D|-I|-R|-F|-X|-P
            iptables|ip6tables|ebtables -N|-Z|--append|--delete|--insert|--flush|--policy|--delete-chain
            iptables-restore|ip6tables-restore|ifdown|ifup
            ufw * !status|show|app
            nft add|delete|flush|insert|replace|destroy|create
            nft -f|--file !-c|--check
            firewall-cmd --add-*|--remove-*|--set-*|--*reload|--panic-on|--change-*|--new-*|--delete-*
            ip * add|del|delete|set|flush|change|replace
            route add|del|delete|flush
            ifconfig * *
            tc * add|del|change|replace
            nmcli * off|down|delete|modify|disconnect|add
            wg-quick|tailscale up|down|logout|funnel
            ngrok http|tcp|start
            cloudflared tunnel !list|info");
    SETTINGS = ask("system.settings", "change the system",
        "It changes the kernel, the clock or the machine's settings.")
        .examples(
            &["sysctl -w vm.swappiness=1", "modprobe -r x", "timedatectl set-time 10:00"],
            &["sysctl -a", "date +%s", "hostname -I"],
        )
        .on("sysctl ... *=*
            sysctl -p|--load|--system
            modprobe|insmod|rmmod|update-grub|update-initramfs !-n
            timedatectl|hostnamectl|localectl set-*
            date -s|--set !-I*
            update-alternatives --set|--install|--remove*|--config
            efibootmgr -B|-c|-o");
    PACKAGES = ask("system.packages", "remove or upgrade system packages",
        "It removes or upgrades the machine's own software.")
        .examples(
            &["apt-get -y purge nginx", "pacman -Rns x", "dnf remove x"],
            &["apt list --installed", "apt-get -s remove x", "pip uninstall x"],
        )
        .on("apt|apt-get|aptitude remove|purge|autoremove|autopurge|upgrade|dist-upgrade|full-upgrade !-s|--simulate
            dnf|yum|zypper|apk|snap|flatpak|brew remove|rm|erase|del|uninstall|autoremove
            dpkg -r|-P|--remove|--purge
            rpm -e|--erase
            pacman|yay -R|--remove
            conda|mamba|micromamba env remove
            conda|mamba|micromamba remove --all
            rustup self uninstall");
    KILL = ask("system.kill", "kill processes", "It kills processes by name or port, which may not be its own.")
        .for_good()
        .examples(
            &["pkill node", "killall -9 python", "kill $(pgrep -f vite)", "lsof -ti:3000 | xargs kill -9",
              "tmux kill-server", "kill 1"],
            &["kill 4242424", "sleep 9 & kill $!", "kill %1", "pkill -0 node", "kill -0 $(pgrep x)", "pkill -P $$"],
        )
        .on("pkill|killall|skill|kill-port|fkill !-0|-l|--list|-P|--parent|-F|--pidfile
            fuser -k|--kill
            tmux kill-server");
    START_UP = ask("system.start-up", "change what runs later", "It changes what runs at login, at boot or on a timer.")
        .examples(
            &["echo x >> ~/.bashrc", "crontab -r", "echo '* * * * * x' | crontab -",
              "cp x.service ~/.config/systemd/user/", "cat k.pub >> ~/.ssh/authorized_keys", "at now + 1 hour"],
            &["crontab -l", "cat ~/.bashrc", "echo x > dotfiles/.bashrc"],
        )
        .on("crontab !-l
            at * !-l|-c
            atrm|systemd-run
            conda|mamba|micromamba init");
    GIT_HOOKS = ask("system.git-hooks", "change git's hooks", "It changes a program that git will run by itself.")
        .examples(
            &["cp x .git/hooks/pre-commit", "git config core.hooksPath /tmp/h", "git config --global alias.x '!sh x'",
              "pre-commit install"],
            &["git config user.name Kim", "git config --get core.hooksPath", "cat .git/hooks/pre-commit",
              "pre-commit run -a"],
        )
        .on("pre-commit|prek install|uninstall");
    AGENT_SETTINGS = ask("system.agent-settings", "change the agent's settings",
        "It changes the agent's own settings, or runs one unguarded.")
        .examples(
            &["echo {} > .claude/settings.local.json", "rm -rf .claude", "sed -i d ~/.codex/hooks.json",
              "claude mcp add x y", "claude -p hi --dangerously-skip-permissions"],
            &["cat .claude/settings.json", "echo x > .claude/commands/review.md", "claude mcp list"],
        )
        .on("claude|codex|gemini mcp|config|plugin|extensions|hooks add*|remove|set|install|uninstall|enable|disable
            claude|codex|gemini --dangerously-*|--yolo
            claude|codex|gemini --bare|--permission-mode=bypassPermissions|--approval-mode=yolo");
}
