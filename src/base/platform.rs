//! What differs between operating systems. The system is a value, so that each one's rules are tested on all.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::process::shell_word;
use super::text::is_among;

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Linux,
    MacOs,
    Windows,
}

/// Linux's numbers for the file systems that are served by another machine.
const NETWORK_MAGIC: [(u32, &str); 8] = [
    (0x6969, "nfs"),
    (0x517b, "smbfs"),
    (0xff53_4d42, "smbfs"),
    (0xfe53_4d42, "smbfs"),
    (0x0102_1997, "9p"),
    (0x5346_414f, "afs"),
    (0x00c3_6400, "ceph"),
    (0x0bd0_0bd0, "lustre"),
];

impl Platform {
    pub const HERE: Self = match (cfg!(windows), cfg!(target_os = "macos")) {
        (true, _) => Self::Windows,
        (_, true) => Self::MacOs,
        _ => Self::Linux,
    };

    /// A line for the shell in which Codex and Gemini CLI run hooks. It does nothing if the program is gone.
    pub fn line_that_runs(self, program: &str, arguments: &str) -> String {
        if self != Self::Windows {
            return format!("test -x {0} || exit 0; {0} {arguments}", shell_word(program));
        }
        // PowerShell takes typographic quotes for plain ones.
        let doubled = |c: char| std::iter::repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c)));
        let program: String = program.chars().flat_map(doubled).collect();
        format!("if (-not (Test-Path -LiteralPath '{program}')) {{ exit 0 }}; & '{program}' {arguments}")
    }

    /// Whether a folder is `above` or lies in it, however either is spelt. It is for folders that the disk cannot be asked about.
    pub fn lies_in(self, folder: &Path, above: &Path) -> bool {
        Path::new(&self.spelling(folder)).starts_with(self.spelling(above))
    }

    pub fn is_same_folder(self, one: &Path, other: &Path) -> bool {
        Path::new(&self.spelling(one)) == Path::new(&self.spelling(other))
    }

    /// One text for all the ways in which this system lets a folder be named.
    pub fn spelling(self, folder: &Path) -> String {
        let path = folder.to_string_lossy();
        match self {
            Self::Linux => path.into_owned(),
            Self::MacOs => {
                let path = path.nfc().collect::<String>().to_lowercase();
                let is_linked =
                    |rest: &&str| ["/tmp", "/var", "/etc"].iter().any(|link| Path::new(rest).starts_with(link));
                path.strip_prefix("/private").filter(is_linked).unwrap_or(&path).to_owned()
            }
            Self::Windows => path.replace(r"\\?\UNC\", r"\\").replace(r"\\?\", "").replace('\\', "/").to_lowercase(),
        }
    }

    fn is_served_by_another(self, real_path: &Path, file_system: &str) -> bool {
        match self {
            Self::Windows => self.spelling(real_path).starts_with("//"),
            _ => is_among(file_system, "afpfs webdav") || NETWORK_MAGIC.iter().any(|(_, name)| *name == file_system),
        }
    }
}

/// Whether a folder lies on a network file system, where processes cannot share memory through a file.
pub fn is_on_a_network(folder: &Path) -> bool {
    let real = std::fs::canonicalize(folder).unwrap_or_default();
    Platform::HERE.is_served_by_another(&real, &file_system_of(folder).unwrap_or_default())
}

#[cfg(target_os = "linux")]
fn file_system_of(folder: &Path) -> Option<String> {
    let found = rustix::fs::statfs(folder).ok()?.f_type as u32;
    NETWORK_MAGIC.iter().find(|(magic, _)| *magic == found).map(|(_, name)| (*name).to_owned())
}

#[cfg(target_os = "macos")]
fn file_system_of(folder: &Path) -> Option<String> {
    let name = rustix::fs::statfs(folder).ok()?.f_fstypename;
    Some(name.iter().take_while(|byte| **byte != 0).map(|byte| char::from(*byte as u8)).collect())
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn file_system_of(_: &Path) -> Option<String> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_known_under_each_spelling_that_its_system_takes() {
        for (platform, one, other, expected) in [
            (Platform::MacOs, "/Users/ana/Shop", "/users/ana/shop/", true),
            (Platform::MacOs, "/Users/ana/caf\u{e9}", "/Users/ana/cafe\u{301}", true),
            (Platform::MacOs, "/private/tmp/shop", "/tmp/shop", true),
            (Platform::MacOs, "/private/tmpfiles", "/tmpfiles", false),
            (Platform::Windows, r"\\?\C:\Code\Shop", "c:/code/shop", true),
            (Platform::Windows, r"C:\shop", r"D:\shop", false),
            (Platform::Linux, "/code/Shop", "/code/shop", false),
        ] {
            assert_eq!(platform.is_same_folder(one.as_ref(), other.as_ref()), expected, "{one}");
            assert_eq!(platform.lies_in(format!("{one}/src").as_ref(), other.as_ref()), expected, "{one}");
        }
    }

    #[test]
    fn a_network_is_told_from_a_disk() {
        for (platform, path, file_system, expected) in [
            (Platform::Linux, "/home/ana", "nfs", true),
            (Platform::MacOs, "/Volumes/home", "smbfs", true),
            (Platform::MacOs, "/Users/ana", "apfs", false),
            (Platform::Windows, r"\\?\UNC\server\ana", "", true),
            (Platform::Windows, r"\\?\C:\Users\ana", "", false),
        ] {
            assert_eq!(platform.is_served_by_another(path.as_ref(), file_system), expected, "{path}");
        }
    }

    #[test]
    #[cfg(unix)]
    #[ignore = "second tier: it needs PowerShell"]
    fn powershell_runs_a_hook_with_its_input_and_passes_over_one_that_is_gone() {
        let home = tempfile::tempdir().unwrap();
        let program = home.path().join("Ana's ’$HOME’ [1] `pbg");
        let run = || {
            let mut shell = std::process::Command::new(std::env::var("PBG_POWERSHELL").unwrap());
            shell.env_clear().env("HOME", home.path()).env("PATH", "/usr/bin:/bin").env("LANG", "C.UTF-8");
            shell.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
            shell.args([
                "-NoProfile",
                "-Command",
                &Platform::Windows.line_that_runs(program.to_str().unwrap(), "hook stop"),
            ]);
            let done = crate::base::process::run(&mut shell, b"{}", std::time::Duration::from_secs(120)).unwrap();
            (done.status.code(), String::from_utf8(done.stdout).unwrap(), done.stderr)
        };
        assert_eq!(run(), (Some(0), String::new(), String::new()));
        std::fs::write(&program, "#!/bin/sh\necho \"$* $(cat)\"\n").unwrap();
        std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
        assert_eq!(run(), (Some(0), "hook stop {}\n".into(), String::new()));
    }
}
