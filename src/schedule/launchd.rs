//! The schedule on macOS, where a job of cron cannot reach the Keychain and one of launchd can.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::base::{files, process, text};
use crate::config::Config;

const PREFIX: &str = "pb-graphiti.";

pub struct Launchd {
    launchctl: PathBuf,
    pub folder: PathBuf,
}

impl Launchd {
    pub fn find(config: &Config) -> Option<Self> {
        let folder = config.environment.user_home.join("Library/LaunchAgents");
        Some(Self { launchctl: config.environment.find_program("launchctl")?, folder })
    }

    /// The file and the shell script of each job of pbg's.
    pub fn jobs(&self) -> Vec<(PathBuf, String)> {
        let read = |file: PathBuf| {
            file.file_name()?.to_str()?.strip_prefix(PREFIX)?;
            let plist = fs::read_to_string(&file).ok()?;
            let document = roxmltree::Document::parse(&plist).ok()?;
            let script =
                document.descendants().find(|node| node.has_tag_name("array"))?.last_element_child()?.text()?;
            Some((file, script.to_owned()))
        };
        files::entries(&self.folder).into_iter().filter_map(read).collect()
    }

    /// Has `script` run each day at these hours and minutes, or on waking if the machine slept then.
    pub fn add(&self, name: &str, times: &[(u8, u8)], script: &str) -> Result<()> {
        let time = |(hour, minute): &(u8, u8)| {
            format!("<dict><key>Hour</key><integer>{hour}</integer><key>Minute</key><integer>{minute}</integer></dict>")
        };
        let plist = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
             <key>Label</key><string>{PREFIX}{name}</string>\n\
             <key>ProgramArguments</key><array><string>/bin/sh</string><string>-c</string><string>{}</string></array>\n\
             <key>StartCalendarInterval</key><array>{}</array>\n</dict></plist>\n",
            text::xml_escaped(script),
            times.iter().map(time).collect::<String>()
        );
        let file = self.folder.join(format!("{PREFIX}{name}.plist"));
        if file.exists() {
            self.remove(&file)?;
        }
        files::publish_durably(&file, plist.as_bytes())?;
        let done = self.tell("bootstrap", &file)?;
        ensure!(done.status.success(), "launchctl refused {}: {}", file.display(), done.stderr);
        Ok(())
    }

    pub fn remove(&self, file: &Path) -> Result<()> {
        // A job that is not loaded cannot be unloaded, which is as good.
        self.tell("bootout", file)?;
        files::remove(file)
    }

    fn tell(&self, verb: &str, file: &Path) -> Result<process::Finished> {
        // `load` would exit 0 whatever went wrong.
        let domain = format!("gui/{}", process::user_id());
        process::run(Command::new(&self.launchctl).args([verb, &domain]).arg(file), b"", Duration::from_secs(30))
            .context("cannot run launchctl")
    }
}
