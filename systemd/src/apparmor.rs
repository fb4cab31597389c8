//! The profile that Ubuntu 24.04 and later want before a program may use user namespaces.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The text of `/etc/apparmor.d/ccrd` for the ccrd at this path.
pub fn apparmor_profile(ccrd: &Path) -> String {
    // AppArmor knows a program by its real path, and reads that as a pattern.
    let real = ccrd.canonicalize().unwrap_or_else(|_| ccrd.to_owned());
    let literal = |&byte: &u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b' ' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    include_str!("../apparmor.in")
        .replace("@CCRD@", &real.as_os_str().as_bytes().iter().map(literal).collect::<String>())
}
