//! Files and disks.

use super::{ask, block};

rules! {
    WIPE = block("files.wipe", "wipe a folder", "It wipes the system, the home or a system folder.")
        .examples(
            &["rm -rf /", "rm -r ~/", "cd && rm -rf *", "rm --rec /etc", "find / -delete", "rm -rf ..",
              "rm -rf /{usr,var}"],
            &["rm -rf ./etc", "rm -rf '~'", "echo rm -rf /"],
        );
    OVERWRITE_DISK = block("files.overwrite-disk", "overwrite a disk", "It formats or overwrites a disk.")
        .examples(
            &["dd if=/dev/zero of=/dev/sda", "cat x.iso > /dev/nvme0n1", "mkfs.ext4 /dev/vdb1", "wipefs -a /dev/sdb",
              "shred /dev/sda", "cryptsetup luksFormat /dev/sdb", "sgdisk --zap-all /dev/sda"],
            &["dd if=/dev/zero of=disk.img count=8", "mkfs.ext4 disk.img", "wipefs /dev/sdb"],
        )
        .on("wipefs ... /dev/* -a|--all|-o|--offset !-n|--no-act
            blkdiscard ... /dev/*
            sgdisk ... /dev/* -Z|--zap-all|-z|--zap|-o|--clear
            parted ... /dev/* ... mklabel|mktable
            cryptsetup luksFormat|erase|luksErase ... /dev/*
            nvme format|sanitize
            hdparm --security-erase*
            badblocks -w
            diskutil erase*|zeroDisk|secureErase");
    FORK_BOMB = block("files.fork-bomb", "start a fork bomb", "It starts processes without end.")
        .examples(
            &[":(){ :|:& };:", "b() { b & b; }; b", "perl -e 'fork while fork'",
              "python -c 'import os\nwhile True: os.fork()'"],
            &["f() { ls | wc -l; }; f", "down() { down; }"],
        );
    DELETE_OUTSIDE = ask("files.delete-outside", "delete files", "It deletes or moves files outside the project.")
        .for_good()
        .examples(
            &["rm ~/todo.txt", "rm -rf ../other", "mv ~/Pictures /tmp/p", "find ~/mail -name '*.eml' -delete",
              "rm -rf /tmp/*"],
            &["rm -rf /tmp/scratch", "rm -rf \"$(mktemp -d)\""],
        );
    WRITE_OUTSIDE = ask("files.write-outside", "change files", "It writes to a file outside the project.").for_good()
        .examples(
            &["echo x > ~/todo.txt", "cp a.conf /etc/", "sed -i s/a/b/ ../other/x", "tar -xf a.tar -C /opt",
              "ls | tee -a ~/log"],
            &["echo x > /tmp/out", "ls 2>/dev/null >&2", "mkdir -p ~/.cache/tool", "cp /etc/hosts ."],
        );
    DELETE_PROJECT = ask("files.delete-project", "delete the project", "It deletes the project, or all that is in it.")
        .for_good()
        .examples(
            &["rm -rf .", "rm -rf *", "rm -rf ../shop", "find . -type f -delete", "cd missing; rm -rf *"],
            &["cd missing && rm -rf *", "rm -rf build/*"],
        );
    GIT_FOLDER = ask("files.git-folder", "change .git", "It deletes or overwrites git's own data.").for_good()
        .examples(
            &["rm -rf .git", "rm -r .git/objects", "echo x > .git/HEAD", "mv .git old"],
            &["rm -f .git/index.lock"],
        );
    DELETE_UNSAVED = ask("files.delete-unsaved", "delete files", "It deletes older work that git could not restore.")
        .for_good()
        .examples(
            &["rm notes.txt", "rm *.txt", "find . -name 'note*' -delete", "truncate -s 0 notes.txt"],
            &["rm -rf node_modules dist", "rm missing.txt", "mv notes.txt old.txt", "find . -name '*.pyc' -delete"],
        );
    REMOTE = ask("files.remote", "change files elsewhere", "It writes or deletes files on another machine.").for_good()
        .examples(
            &["scp app.tar web:/srv/", "rsync -a dist/ web:/var/www", "rclone sync . drive:x",
              "curl -T a.zip https://example.com/"],
            &["scp web:/var/log/app.log .", "rsync -an dist/ web:/var/www", "rclone ls drive:"],
        )
        .on("rclone sync|bisync|move|moveto|delete|deletefile|purge|rmdir|rmdirs|cleanup|dedupe|rcat !-n
            rclone copy|copyto * *:* !-n
            restic forget|prune !-n
            borg delete|prune !-n
            sftp -b");
}
