//! Keeps sources current: the schedule in cron or launchd, and what a scheduled run does.

mod launchd;
pub mod run;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use self::launchd::Launchd;
use crate::base::files;
use crate::base::process::{self, shell_word};
use crate::base::text::named_enum;
use crate::config::Config;
use crate::model::Group;
use crate::repository::checkout::Checkout;

/// A Docker volume that DDEV mounts in every web container, and that outlives it.
const DDEV_VOLUME: &str = "/mnt/ddev-global-cache/pb-graphiti";

const ENV_TEMPLATE: &str = "# Variables for scheduled runs. docs/sources.md lists them all.\n\
    # GH_TOKEN=''\n# IMAP_HOST=''\n# IMAP_USER=''\n# IMAP_PASSWORD=''\n# PB_ADDRESSES='@client.example'\n";

named_enum!(Task, "a scheduled task" {
    Tickets = "tickets",
    Email = "email",
    Sessions = "sessions",
    Backup = "backup",
});

impl Task {
    pub const USUAL: [Self; 3] = [Self::Tickets, Self::Email, Self::Sessions];

    fn when(self) -> &'static str {
        match self {
            Self::Tickets => "0 */6 * * *",
            Self::Email => "0 2 * * *",
            Self::Sessions => "30 2 * * *",
            Self::Backup => "0 3 * * *",
        }
    }

    /// The same as hours and minutes.
    fn times(self) -> &'static [(u8, u8)] {
        match self {
            Self::Tickets => &[(0, 0), (6, 0), (12, 0), (18, 0)],
            Self::Email => &[(2, 0)],
            Self::Sessions => &[(2, 30)],
            Self::Backup => &[(3, 0)],
        }
    }

    /// The others cover the whole store.
    fn is_a_projects(self) -> bool {
        matches!(self, Self::Tickets | Self::Email)
    }

    /// What marks its line as pbg's.
    fn mark(self, group: &Group) -> String {
        if self.is_a_projects() { format!("# pbg:{self}:{group}") } else { format!("# pbg:{self}") }
    }
}

#[derive(Serialize)]
pub struct Schedule {
    pub lines: Vec<String>,
    /// The file that the lines go to inside DDEV; elsewhere they go to the user's crontab.
    pub file: Option<PathBuf>,
    pub home: PathBuf,
    pub env_file: PathBuf,
    #[serde(skip)]
    marks: Vec<String>,
    #[serde(skip)]
    scripts: Vec<(Task, String)>,
    /// What all of this project's lines hold.
    #[serde(skip)]
    entering: String,
}

impl Schedule {
    pub fn plan(config: &Config, group: &Group, tasks: &[Task]) -> Result<Self> {
        let (environment, place) = (&config.environment, config.place(None));
        let project =
            place.folder.ancestors().find(|folder| folder.join(".ddev/config.yaml").exists()).map(Path::to_owned);
        let project = project.or(Checkout::around(&place.folder).map(|checkout| checkout.root)).unwrap_or(place.folder);
        let ddev = place.ddev_project.as_deref().map(Group::from_name);
        // The container's own home is lost at a restart, and the project is a bind mount, where WAL is unsafe.
        let fragile =
            config.home.root().starts_with(&environment.user_home) || config.home.root().starts_with(&project);
        let home = ddev
            .as_ref()
            .filter(|_| fragile)
            .map_or_else(|| config.home.root().to_owned(), |name| Path::new(DDEV_VOLUME).join(name.as_str()));
        let env_file = environment
            .path("PB_GRAPHITI_ENV")
            .unwrap_or_else(|| if ddev.is_some() { project.join(".ddev/pb-graphiti/env") } else { home.join("env") });
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        // cron's PATH is bare, and a whole PATH can pass its limit on a line's length.
        let tools = ["gh", "claude"]
            .iter()
            .filter_map(|tool| Some(files::folder_of(&environment.find_program(tool)?).to_string_lossy().into_owned()));
        let mut path: Vec<_> = tools.chain(["/usr/local/bin", "/usr/bin", "/bin"].map(String::from)).collect();
        path.dedup();
        let mut variables = format!(
            "PB_GRAPHITI_HOME={} PB_GRAPHITI_ENV={} PATH={}",
            word(&home),
            word(&env_file),
            shell_word(&path.join(":"))
        );
        for name in
            ["CLAUDE_CONFIG_DIR", "DDEV_PROJECT", "PB_GRAPHITI_MODELS", "PB_GRAPHITI_LLM", "PB_GRAPHITI_EMBEDDER"]
        {
            variables.extend(environment.get(name).map(|value| format!(" {name}={}", shell_word(value))));
        }
        let entering = format!("cd {} && ", word(&project));
        let command = format!("{variables} {} scheduled", word(&environment.own_program()?));
        ensure!(
            ![&entering, &command].iter().any(|part| part.contains(['\n', '\r'])),
            "a path holds a line break, which cron cannot take: rename it"
        );
        let script = |task: &Task| {
            let entering = if task.is_a_projects() { entering.as_str() } else { "" };
            (*task, format!("{entering}{command} {task} --group-id={group} >/dev/null {}", task.mark(group)))
        };
        let scripts: Vec<_> = tasks.iter().map(script).collect();
        // cron reads a bare % as the end of the command.
        let line = |(task, script): &(Task, String)| format!("{} {}", task.when(), script.replace('%', "\\%"));
        let file = ddev.map(|_| project.join(".ddev/web-build/pb-graphiti.cron"));
        Ok(Self {
            lines: scripts.iter().map(line).collect(),
            scripts,
            marks: tasks.iter().map(|task| task.mark(group)).collect(),
            entering,
            file,
            home,
            env_file,
        })
    }

    /// Where the lines go, for people.
    pub fn place(&self, config: &Config) -> String {
        let file = self.file.clone().or_else(|| Some(self.launchd(config)?.folder));
        file.map_or("your crontab".into(), |file| file.display().to_string())
    }

    fn launchd(&self, config: &Config) -> Option<Launchd> {
        Launchd::find(config).filter(|_| self.file.is_none())
    }

    /// Replaces these tasks' lines. Every other line stays as it is.
    pub fn install(&self, config: &Config) -> Result<()> {
        if let Some(launchd) = self.launchd(config) {
            for ((task, script), mark) in self.scripts.iter().zip(&self.marks) {
                launchd.add(&mark.trim_start_matches("# pbg:").replace(':', "."), task.times(), script)?;
            }
            // Left in cron, they would run twice.
            self.remove_lines(config, false)?;
        } else {
            let mut lines = self.read(config)?;
            lines.retain(|line| !self.has_mark(line));
            lines.extend(self.lines.iter().map(|line| line.clone().into_bytes()));
            self.write(config, &lines)?;
        }
        if self.env_file.exists() { Ok(()) } else { files::publish_durably(&self.env_file, ENV_TEMPLATE.as_bytes()) }
    }

    /// Removes these tasks' lines. With `whole_project` it takes all that run in this project, for
    /// whichever group, and leaves those for the whole store as long as another project is scheduled.
    pub fn remove(&self, config: &Config, whole_project: bool) -> Result<()> {
        if let Some(launchd) = self.launchd(config) {
            let jobs = launchd.jobs();
            let kept = self.kept(jobs.iter().map(|(_, script)| script.clone().into_bytes()).collect(), whole_project);
            for (file, _) in jobs.iter().filter(|(_, script)| kept.iter().all(|kept| kept != script.as_bytes())) {
                launchd.remove(file)?;
            }
        }
        self.remove_lines(config, whole_project)
    }

    fn remove_lines(&self, config: &Config, whole_project: bool) -> Result<()> {
        if self.launchd(config).is_some() && !is_in_cron(config) {
            return Ok(());
        }
        self.write(config, &self.kept(self.read(config)?, whole_project))
    }

    fn kept(&self, mut lines: Vec<Vec<u8>>, whole_project: bool) -> Vec<Vec<u8>> {
        let holds = |line: &[u8], part: &str| String::from_utf8_lossy(line).replace("\\%", "%").contains(part);
        let is_a_projects = |line: &[u8]| holds(line, "# pbg:tickets:") || holds(line, "# pbg:email:");
        if whole_project {
            lines.retain(|line| !(is_a_projects(line) && (self.has_mark(line) || holds(line, &self.entering))));
        }
        if !whole_project || !lines.iter().any(|line| is_a_projects(line)) {
            lines.retain(|line| !self.has_mark(line));
        }
        lines
    }

    fn has_mark(&self, line: &[u8]) -> bool {
        self.marks.iter().any(|mark| line.trim_ascii_end().ends_with(mark.as_bytes()))
    }

    fn read(&self, config: &Config) -> Result<Vec<Vec<u8>>> {
        let all = match &self.file {
            Some(file) if file.exists() => std::fs::read(file)?,
            Some(_) => Vec::new(),
            None => read_crontab(config)?,
        };
        Ok(all
            .split_inclusive(|byte| *byte == b'\n')
            .map(|line| line.strip_suffix(b"\n").unwrap_or(line).to_vec())
            .collect())
    }

    fn write(&self, config: &Config, lines: &[Vec<u8>]) -> Result<()> {
        let all: Vec<_> = lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect();
        if let Some(file) = &self.file {
            return self.write_for_ddev(file, &all);
        }
        write_crontab(config, &all)
    }

    /// The variable in DDEV's configuration is what gives hooks the same home as cron.
    fn write_for_ddev(&self, file: &Path, lines: &[u8]) -> Result<()> {
        if lines.is_empty() {
            return files::remove(file);
        }
        let ddev = files::folder_of(files::folder_of(file));
        files::create_private_dir(&ddev.join("pb-graphiti"))?;
        std::fs::create_dir_all(files::folder_of(file))?;
        let variable = serde_json::to_string(&format!("PB_GRAPHITI_HOME={}", self.home.display()))?;
        std::fs::write(ddev.join("pb-graphiti/.gitignore"), "*\n")?;
        std::fs::write(ddev.join("config.pb-graphiti.yaml"), format!("web_environment:\n  - {variable}\n"))?;
        std::fs::write(file, lines).with_context(|| format!("cannot write {}", file.display()))
    }
}

fn crontab(config: &Config, argument: &str, input: &[u8]) -> Result<process::Finished> {
    let program = config
        .environment
        .find_program("crontab")
        .context("there is no crontab here: give the lines of `pbg automate --dry-run` to your scheduler")?;
    process::run(Command::new(program).arg(argument).env("LC_ALL", "C"), input, Duration::from_secs(30))
}

/// Any failure but "there is none yet" must stop the edit, or the user's own lines would be lost.
fn read_crontab(config: &Config) -> Result<Vec<u8>> {
    let done = crontab(config, "-l", b"")?;
    let none_yet =
        done.stderr.is_empty() || ["no crontab", "No such file"].iter().any(|sign| done.stderr.contains(sign));
    ensure!(
        done.status.success() || (none_yet && done.stdout.is_empty()),
        "cannot read the crontab, so it was left alone: {}",
        done.stderr
    );
    Ok(done.stdout)
}

pub fn is_installed(config: &Config) -> bool {
    is_in_cron(config) || Launchd::find(config).is_some_and(|launchd| !launchd.jobs().is_empty())
}

/// Removes the jobs of every project.
pub fn remove_all(config: &Config) -> Result<()> {
    if let Some(launchd) = Launchd::find(config) {
        launchd.jobs().iter().try_for_each(|(file, _)| launchd.remove(file))?;
    }
    if !is_in_cron(config) {
        return Ok(());
    }
    let all = read_crontab(config)?;
    let others =
        all.split_inclusive(|byte| *byte == b'\n').filter(|line| !String::from_utf8_lossy(line).contains("# pbg:"));
    write_crontab(config, &others.collect::<Vec<_>>().concat())
}

fn write_crontab(config: &Config, lines: &[u8]) -> Result<()> {
    let done = crontab(config, "-", lines)?;
    ensure!(done.status.success(), "crontab refused the schedule: {}", done.stderr);
    Ok(())
}

fn is_in_cron(config: &Config) -> bool {
    read_crontab(config).is_ok_and(|lines| String::from_utf8_lossy(&lines).contains("# pbg:"))
}
