//! What an agent has read already in its own instruction files, such as CLAUDE.md.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::folder;
use crate::base::{files, input, text};
use crate::config::Config;
use crate::lang::{front, glob, prose, similar};
use crate::model::Agent;
use crate::repository::checkout;

/// In bytes. Nobody gives an agent a longer file.
const LONGEST: u64 = 200_000;

/// In bytes. Fewer letters can stand in a file by chance.
const SHORTEST_RULE: usize = 16;

/// How many files are read, those that others import included.
const MOST_FILES: usize = 100;

/// How much of its index Claude Code loads.
const INDEX_LINES: usize = 200;

const CLAUDES: [&str; 3] = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"];

/// A sentence or a list item.
pub struct Statement {
    /// Its place in [`Instructions::files`].
    pub file: usize,
    pub line: usize,
    pub text: String,
    letters: String,
}

#[derive(Default)]
pub struct Instructions {
    pub files: Vec<PathBuf>,
    pub statements: Vec<Statement>,
}

impl Instructions {
    /// Those that the calling agent loads when it starts in `folder`, and those that it has `loaded` since.
    pub fn at(config: &Config, folder: &Path, loaded: Vec<PathBuf>) -> Self {
        Self::read(config, [at_start(config, config.agent, folder), loaded].concat())
    }

    /// Those that any agent may load there.
    pub fn all(config: &Config, folder: &Path) -> Self {
        let of_agents = Agent::ALL.iter().flat_map(|agent| at_start(config, *agent, folder));
        Self::read(config, of_agents.chain(rule_files(config, folder).into_iter().map(|(file, _)| file)).collect())
    }

    fn read(config: &Config, mut waiting: Vec<PathBuf>) -> Self {
        let mut all = Self::default();
        waiting.reverse();
        while let Some(file) = waiting.pop().filter(|_| all.files.len() < MOST_FILES) {
            let Some(file) = dunce::canonicalize(file).ok().filter(|file| !all.files.contains(file)) else { continue };
            let Some(page) = page_of(&file) else { continue };
            let body = front::split(&page).1;
            let skipped = page[..page.len() - body.len()].lines().count();
            let most = if file.ends_with("MEMORY.md") { INDEX_LINES } else { usize::MAX };
            for Paragraph { text: line, first, is_forbidden } in paragraphs(body.lines().take(most)) {
                for import in line.split_whitespace().filter_map(|word| word.strip_prefix('@')) {
                    let import = import.trim_end_matches(['.', ',']);
                    let is_home = import.starts_with('~');
                    let import =
                        if is_home { config.environment.expand(import) } else { files::folder_of(&file).join(import) };
                    waiting.extend(files::has_extension(&import, "md").then_some(import));
                }
                for text in sentences(without_pointer(&line)).into_iter().filter(|_| !is_forbidden) {
                    all.statements.push(Statement {
                        file: all.files.len(),
                        line: skipped + first + line[..line.find(text).unwrap_or(0)].matches(FOLD).count(),
                        text: text::one_line(text),
                        letters: text::letters(text),
                    });
                }
            }
            all.files.push(file);
        }
        all
    }

    /// Whether each sentence of a text is one of theirs. Part of one is not enough, since "never" may stand before it.
    pub fn have(&self, text: &str) -> bool {
        let mut own = text.lines().flat_map(sentences).peekable();
        text.len() >= SHORTEST_RULE && own.peek().is_some() && own.all(|sentence| self.have_sentence(sentence))
    }

    fn have_sentence(&self, sentence: &str) -> bool {
        let letters = text::letters(sentence);
        // Comparing wordings is slow, so only those with its longest word are compared.
        let longest = sentence.split_whitespace().map(text::letters).max_by_key(String::len).unwrap_or_default();
        let mut likely = self.statements.iter().filter(|known| known.letters.contains(&longest));
        likely.any(|known| known.letters == letters || similar::seems_reworded(&known.text, sentence))
    }
}

/// The files that Claude Code loads once it reads the file at `path`, which is relative to the checkout.
pub fn loaded_with(config: &Config, folder: &Path, path: &str) -> Vec<PathBuf> {
    if config.agent != Agent::Claude || Path::new(path).is_absolute() {
        return Vec::new();
    }
    let mut rules = rule_files(config, folder);
    rules.retain(|(_, globs)| globs.iter().any(|glob| glob::covers(glob, path)));
    let above = Path::new(path).ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
    let nested = above.map(|above| checkout::top_of(folder).join(above).join(CLAUDES[0])).filter(|file| file.is_file());
    rules.into_iter().map(|(file, _)| file).chain(nested).collect()
}

fn at_start(config: &Config, agent: Agent, folder: &Path) -> Vec<PathBuf> {
    let above = |names: &[&str]| {
        let files = folder.ancestors().flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        files.filter(|file| file.is_file()).collect::<Vec<_>>()
    };
    let users = |name: &str| config.environment.folder_of(agent).join(name);
    match agent {
        Agent::Codex => [above(&["AGENTS.md"]), vec![users("AGENTS.md")]].concat(),
        Agent::Gemini => [above(&["GEMINI.md"]), vec![users("GEMINI.md")]].concat(),
        Agent::Claude => {
            let mut files = above(&CLAUDES);
            files.retain(|file| *file != users(CLAUDES[0]));
            // It falls back on AGENTS.md only in a project that has no file of its own.
            if files.is_empty() {
                files = above(&["AGENTS.md"]);
            }
            files.push(users(CLAUDES[0]));
            let unconditional = rule_files(config, folder).into_iter().filter(|(_, globs)| globs.is_empty());
            files.extend(unconditional.map(|(file, _)| file));
            files
                .extend(folder::is_on(config, folder).then(|| folder::memory_folder(config, folder).join("MEMORY.md")));
            files
        }
    }
}

/// Claude Code's rule files, each with the globs for which it is loaded. One without any always is.
fn rule_files(config: &Config, folder: &Path) -> Vec<(PathBuf, Vec<String>)> {
    let mut rules = Vec::new();
    for root in [checkout::top_of(folder).join(".claude/rules"), config.claude_dir.join("rules")] {
        let walk = walkdir::WalkDir::new(root).max_depth(4).into_iter().flatten().map(walkdir::DirEntry::into_path);
        for file in walk.filter(|file| files::has_extension(file, "md")).take(MOST_FILES) {
            rules.extend(page_of(&file).map(|page| (file, front::split(&page).0.list("paths"))));
        }
    }
    rules
}

fn page_of(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(Some(file).filter(|file| file.is_file())?).ok()?.take(LONGEST).read_to_end(&mut bytes).ok()?;
    input::decode(&bytes)
}

/// Stands for a line break within a paragraph, which ends no sentence.
const FOLD: char = '\r';

/// A list item, a heading or a run of lines.
struct Paragraph {
    text: String,
    /// The number of its first line.
    first: usize,
    /// It is listed under a word such as "Never", and so means the opposite of what it says.
    is_forbidden: bool,
}

/// Without comments, which Claude Code does not load.
fn paragraphs<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Paragraph> {
    let mut all = Vec::<Paragraph>::new();
    let (mut is_comment, mut goes_on, mut forbids) = (false, false, false);
    for (line, number) in lines.map(str::trim).zip(1..) {
        is_comment |= line.starts_with("<!--");
        let is_heading = prose::heading_level(line) > 0;
        let is_item =
            line.starts_with(['-', '*', '+', '|', '`', '@']) || line.starts_with(|c: char| c.is_ascii_digit());
        match all.last_mut() {
            _ if is_comment || line.is_empty() => {}
            Some(last) if goes_on && !is_heading && !is_item && !line.starts_with(char::is_uppercase) => {
                last.text.push(FOLD);
                last.text.push_str(line);
            }
            _ => {
                let is_forbidden = forbids && !is_heading && similar::negations(line) == 0;
                all.push(Paragraph { text: line.to_owned(), first: number, is_forbidden });
            }
        }
        if is_heading || line.trim_end_matches('*').ends_with(':') {
            forbids = similar::negations(line) > 0;
        }
        goes_on = !is_comment && !line.is_empty() && !is_heading;
        is_comment &= !line.contains("-->");
    }
    all
}

/// A line of the index begins with a link to its note.
fn without_pointer(line: &str) -> &str {
    let is_pointer = line.trim_start_matches([' ', '-', '*']).starts_with('[');
    line.split_once(".md)").filter(|_| is_pointer).map_or(line, |(_, rest)| rest)
}

fn sentences(line: &str) -> Vec<&str> {
    let bare =
        |(from, to): (usize, usize)| line[from..to].trim_start_matches([' ', '-', '*', '#', '—', ':']).trim_end();
    prose::sentences(line).into_iter().map(bare).filter(|sentence| sentence.contains(char::is_alphabetic)).collect()
}
