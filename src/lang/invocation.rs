//! Which programs a script starts, behind whatever wraps them, and which files it plainly writes.

use std::collections::HashMap;

use super::script::{self, Step};
use crate::base::text::is_among;

/// How many scripts within scripts are followed.
const DEEPEST: usize = 8;

/// The shell's own words that may stand before a command.
const KEYWORDS: &str = "! { if then elif else do while until coproc";

const SHELLS: &str = "sh bash zsh dash ksh fish pwsh powershell cmd su";

/// Each program that runs the command which follows it: its words, its options that take a value, and how many
/// operands of its own it has.
const WRAPPERS: [(&str, &str, usize); 32] = [
    ("sudo", "-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    ("doas", "-u -C", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("time", "-f -o", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("nice", "-n", 0),
    ("ionice", "-c -n", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("exec", "-a", 0),
    ("command", "", 0),
    ("builtin", "", 0),
    ("xargs", "-I -n -P -L -d -a -s -E", 0),
    ("watch", "-n", 0),
    ("npx", "-p --package", 0),
    ("bunx", "", 0),
    ("uvx", "--from --with", 0),
    ("corepack", "", 0),
    ("cross-env", "", 0),
    ("pnpm exec", "", 0),
    ("pnpm dlx", "", 0),
    ("yarn dlx", "", 0),
    ("docker exec", DOCKER_VALUES, 1),
    ("docker compose exec", DOCKER_VALUES, 1),
    ("docker compose run", DOCKER_VALUES, 1),
    ("bundle exec", "", 0),
    ("uv run", "--with --python --project --extra --group --directory --package --env-file", 0),
    ("poetry run", "", 0),
    ("ddev exec", "-d -s", 0),
    ("direnv exec", "", 1),
    ("python -m", "", 0),
];

const DOCKER_VALUES: &str = "-e -u -w -v -p --env --user --workdir --volume --entrypoint";

/// Those options of a wrapper that stand before its action, and take a value.
const EARLY_VALUES: &str = "-f -p -C -F --file --filter --dir --directory --project";

/// Those of git's own options that are followed by a value.
pub const GIT_VALUES: &str = "-C -c --git-dir --work-tree --namespace";

/// Options whose value is a message, which may say anything.
const MESSAGES: &str = "-m --message --title --body";

#[derive(Clone, Debug)]
pub struct Invocation {
    /// Without its folder, its version or a Windows ending.
    pub program: String,
    pub arguments: Vec<String>,
    /// Where it runs, from the folder in which the script began.
    pub folder: String,
}

/// What a script does, as far as its words show.
#[derive(Default)]
pub struct Effects {
    /// A wrapper counts as well as what it wraps.
    pub invocations: Vec<Invocation>,
    pub writes: Vec<Write>,
}

/// A file or a folder that a command changes or removes.
pub struct Write {
    /// From the folder in which the script began.
    pub path: String,
    /// All that lies within it goes too.
    pub removes: bool,
}

pub fn effects(script: &str) -> Effects {
    let mut effects = Effects::default();
    effects.follow(script, String::new(), 0);
    effects
}

impl Effects {
    fn follow(&mut self, script: &str, folder: String, depth: usize) {
        let outermost = Whereabouts { folder, earlier: Vec::new() };
        // A `cd` ends with its subshell.
        let mut places = HashMap::from([(0, outermost)]);
        for Step { words, outputs, input, shells } in script::steps(script) {
            let known = shells.iter().rev().find_map(|shell| places.get(shell)).unwrap_or(&places[&0]).clone();
            let place = places.entry(shells.last().copied().unwrap_or(0)).or_insert(known);
            self.writes.extend(outputs.iter().map(|path| Write { path: within(&place.folder, path), removes: false }));
            let mut rest = words.as_slice();
            for _ in 0..DEEPEST {
                let Some((invocation, inner)) = Invocation::opening(rest) else { break };
                let written = invocation.writes().into_iter();
                self.writes
                    .extend(written.map(|(path, removes)| Write { path: within(&place.folder, &path), removes }));
                let folder = place.folder.clone();
                place.follow(&invocation);
                if let Some(script) = invocation.script(&input).filter(|_| depth < DEEPEST) {
                    self.follow(&script, place.folder.clone(), depth + 1);
                }
                self.invocations.push(Invocation { folder, ..invocation });
                rest = inner;
            }
        }
    }
}

/// A shell's folder, and those that it can go back to.
#[derive(Clone)]
struct Whereabouts {
    folder: String,
    earlier: Vec<String>,
}

impl Whereabouts {
    fn follow(&mut self, invocation: &Invocation) {
        match (invocation.program.as_str(), invocation.operands().next()) {
            ("popd", _) | ("cd", Some("-")) => self.folder = self.earlier.pop().unwrap_or_default(),
            ("cd" | "pushd", Some(target)) => {
                // Where only the shell knows, it is mostly the top of the project.
                let next = if target == script::UNKNOWN { String::new() } else { within(&self.folder, target) };
                self.earlier.truncate(DEEPEST);
                self.earlier.push(std::mem::replace(&mut self.folder, next));
            }
            _ => {}
        }
    }
}

fn within(folder: &str, path: &str) -> String {
    let is_whole = folder.is_empty() || path.starts_with(['/', '~', '$']) || folder.len() > 4096;
    if is_whole { path.to_owned() } else { format!("{folder}/{path}") }
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

impl Invocation {
    /// The command that some words begin with, and the words of the one that it wraps.
    fn opening(words: &[String]) -> Option<(Self, &[String])> {
        let start = words.iter().position(|word| !is_among(word, KEYWORDS) && !is_assignment(word))?;
        let (program, arguments) = words[start..].split_first()?;
        let name = program.rsplit(['/', '\\']).next()?.split('@').next()?.to_lowercase();
        let name = [".exe", ".cmd"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let name = if is_among(unversioned, "python pip php ruby") { unversioned } else { name };
        Some((
            Self { program: name.to_owned(), arguments: arguments.to_vec(), folder: String::new() },
            wrapped(name, arguments),
        ))
    }

    /// Words as a guard names them. `None` unless they are one plain command.
    pub fn named(words: &str) -> Option<Self> {
        match script::steps(words).as_slice() {
            [step] if step.outputs.is_empty() => Self::opening(&step.words).map(|(invocation, _)| invocation),
            _ => None,
        }
    }

    /// The script that it is given to run.
    fn script(&self, input: &str) -> Option<String> {
        if self.program == "eval" {
            return Some(self.arguments.join(" "));
        }
        if !is_among(&self.program, SHELLS) {
            return None;
        }
        let opens_script =
            |word: &String| has_letter(word, 'c') || is_among(&word.to_lowercase(), "-command --command /c");
        let Some(at) = self.arguments.iter().position(opens_script) else { return Some(input.to_owned()) };
        let rest = self.arguments[at + 1..].iter().skip_while(|word| is_option(word));
        Some(rest.map(String::as_str).collect::<Vec<_>>().join(" "))
    }

    fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| !is_option(word))
    }

    /// Its operands, without the values of these options.
    fn operands_but(&self, with_values: &str) -> Vec<&str> {
        let befores = [""].into_iter().chain(self.arguments.iter().map(String::as_str));
        let own = self
            .arguments
            .iter()
            .zip(befores)
            .filter(|(word, before)| !is_option(word) && !is_among(before, with_values));
        own.map(|(word, _)| word.as_str()).filter(|word| !word.is_empty()).collect()
    }

    fn value_of(&self, option: &str) -> Option<&str> {
        self.arguments.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1].as_str())
    }

    /// Each path, and whether it is removed.
    fn writes(&self) -> Vec<(String, bool)> {
        let has = |option: &str| self.has_option(option);
        let operands = self.operands_but(match self.program.as_str() {
            "git" => "-C -c -b -B -s --source",
            "sed" | "perl" => "-e -f",
            "rsync" => "-e --exclude --include",
            _ => "-t",
        });
        let skips_script = usize::from(self.value_of("-e").or(self.value_of("-f")).is_none());
        match (self.program.as_str(), operands.as_slice()) {
            ("tee" | "touch" | "truncate", paths) | ("chmod" | "chown", [_, paths @ ..]) => each(paths, false),
            ("sed" | "perl", words) if has("-i") || has("--in-place") => {
                each(words.get(skips_script..).unwrap_or_default(), false)
            }
            ("rm" | "rmdir" | "unlink" | "shred", paths) => each(paths, true),
            ("find", [folder, ..]) if has("-delete") => match self.value_of("-name") {
                Some(name) => each(&[folder, &format!("{folder}/**/{name}")], false),
                None => each(&[folder], true),
            },
            ("git", words) => {
                let folder = self.value_of("-C").unwrap_or("");
                self.git_writes(words).into_iter().map(|(path, removes)| (within(folder, &path), removes)).collect()
            }
            ("cp" | "mv" | "ln" | "install" | "rsync", words) => {
                let into = self.value_of("-t").filter(|_| self.program != "rsync").map(|folder| (folder, words));
                let Some((target, sources)) = into.or(words.split_last().map(|(last, rest)| (*last, rest))) else {
                    return Vec::new();
                };
                [each(if self.program == "mv" { sources } else { &[] }, true), copies(sources, target)].concat()
            }
            ("dd", _) => each(&Vec::from_iter(operands.iter().filter_map(|word| word.strip_prefix("of="))), false),
            _ => Vec::new(),
        }
    }

    fn git_writes(&self, operands: &[&str]) -> Vec<(String, bool)> {
        match operands {
            ["rm", paths @ ..] => each(paths, true),
            ["restore", paths @ ..] if !self.has_option("--staged") => each(paths, true),
            ["checkout", paths @ ..] if self.has_option("--") => each(paths, true),
            ["checkout", _, paths @ ..] => each(paths, true),
            ["mv", sources @ .., target] => [each(sources, true), copies(sources, target)].concat(),
            _ => Vec::new(),
        }
    }

    /// Whether this is a case of `named`: the same program and first word, its other words in order, and its options
    /// anywhere.
    pub fn is_case_of(&self, named: &Self) -> bool {
        let mut options = named.arguments.iter().filter(|word| is_option(word));
        if self.program != named.program || !options.all(|option| self.has_option(option)) {
            return false;
        }
        let mut wanted = named.operands();
        let Some(first) = wanted.next() else { return true };
        let Some(at) = self.place_of_first(first) else { return false };
        let mut later = (at + 1..self.arguments.len()).filter(|at| !self.is_message(*at));
        wanted.all(|word| later.any(|at| self.stands_for(&self.arguments[at], word)))
    }

    /// A word that follows an option may be its value, so the next can still be the first.
    fn place_of_first(&self, wanted: &str) -> Option<usize> {
        let mut before = "";
        for (at, word) in self.arguments.iter().enumerate() {
            let is_git = self.program == "git";
            let may_be_value =
                if is_git { is_among(before, GIT_VALUES) } else { is_option(before) && !before.contains('=') };
            if self.stands_for(word, wanted) && !(is_git && may_be_value) {
                return Some(at);
            }
            if !is_option(word) && !word.starts_with('+') && !may_be_value {
                return None;
            }
            before = word;
        }
        None
    }

    fn is_message(&self, at: usize) -> bool {
        at > 0 && is_among(&self.arguments[at - 1], MESSAGES)
    }

    fn stands_for(&self, word: &str, wanted: &str) -> bool {
        // `HEAD:main` and `+main` are pushed to `main` too.
        let branch = word.rsplit([':', '+']).next().unwrap_or(word).trim_start_matches("refs/heads/");
        word == wanted || (self.program == "git" && branch == wanted)
    }

    /// `-rf` is there if both its letters are.
    fn has_option(&self, option: &str) -> bool {
        let own = || (0..self.arguments.len()).filter(|at| !self.is_message(*at)).map(|at| self.arguments[at].as_str());
        let is_whole = own().any(|word| word == option || word.split_once('=').is_some_and(|(name, _)| name == option));
        let letters = option.strip_prefix('-').filter(|letters| !letters.starts_with('-'));
        is_whole || letters.is_some_and(|letters| letters.chars().all(|c| own().any(|word| has_letter(word, c))))
    }
}

/// Whether a word is a run of short options with this one.
fn has_letter(word: &str, letter: char) -> bool {
    let letters = word.strip_prefix('-').unwrap_or("");
    letters.chars().take(5).take_while(char::is_ascii_alphanumeric).any(|c| c == letter)
}

fn each(paths: &[&str], removes: bool) -> Vec<(String, bool)> {
    paths.iter().map(|path| ((*path).to_owned(), removes)).collect()
}

/// The target may be a file, or a folder that the sources go into. One that has a dot after its start is taken for a file.
fn copies(sources: &[&str], target: &str) -> Vec<(String, bool)> {
    let is_file = target.rsplit('/').next().is_some_and(|name| name.trim_start_matches('.').contains('.'));
    let inside = sources.iter().filter_map(|source| Some(format!("{target}/{}", source.rsplit('/').next()?)));
    inside.filter(|_| !is_file).chain([target.to_owned()]).map(|path| (path, false)).collect()
}

/// The words of the command that a program is told to run, if it is one that runs others.
fn wrapped<'a>(program: &str, arguments: &'a [String]) -> &'a [String] {
    let after =
        |markers: &str| arguments.iter().position(|word| is_among(word, markers)).map(|at| &arguments[at + 1..]);
    match program {
        "find" => return after("-exec -execdir -ok").unwrap_or_default(),
        "mise" | "dotenv" => return after("--").unwrap_or_default(),
        "command" if arguments.first().is_some_and(|option| is_among(option, "-v -V")) => return &[],
        _ => {}
    }
    for (name, with_values, operands) in WRAPPERS {
        let mut words = name.split(' ');
        if words.next() != Some(program) {
            continue;
        }
        if let Some(rest) = words.try_fold(arguments, after_action) {
            return after_options(rest, with_values).get(operands..).unwrap_or_default();
        }
    }
    // These run a package's program by its name alone. Their own commands must not be taken for the system's.
    let rest = after_options(arguments, EARLY_VALUES);
    let is_own = |word: &String| is_among(word, "install rm ln");
    if is_among(program, "pnpm yarn") && !rest.first().is_some_and(is_own) { rest } else { &[] }
}

fn after_action<'a>(words: &'a [String], action: &str) -> Option<&'a [String]> {
    let words = if is_option(action) { words } else { after_options(words, EARLY_VALUES) };
    words.split_first().filter(|(first, _)| *first == action).map(|(_, rest)| rest)
}

fn after_options<'a>(mut words: &'a [String], with_values: &str) -> &'a [String] {
    while let Some(option) = words.first().filter(|word| is_option(word)) {
        words = words.get(1 + usize::from(is_among(option, with_values))..).unwrap_or_default();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(script: &str, words: &str) -> bool {
        let named = Invocation::named(words).unwrap();
        effects(script).invocations.iter().any(|invocation| invocation.is_case_of(&named))
    }

    #[test]
    fn a_program_is_found_behind_what_wraps_it() {
        for script in [
            "cd web && CI=1 npm i",
            "sudo -u build npm ci",
            "bash -lc 'cd web; npm test'",
            "env -u CI A=1 timeout 30 /usr/bin/npm test",
            "if true; then npm i; fi",
            "(cd web; \"npm\" i) &",
            "echo \"$(npm bin)\"",
            "ls | xargs -n 1 npm view",
            "find . -name package.json -execdir npm i \\;",
            "sh <<END\nnpm i\nEND",
            "eval 'npm i'",
            "npx npm@10 i",
            "NPM.cmd i",
            "docker compose -f a.yml exec -u node web npm i",
            "cross-env A=1 npm i",
            "[[ -f a ]] && npm i",
            "case $x in a|b) npm i;; esac",
        ] {
            assert!(runs(script, "npm"), "{script}");
        }
    }

    #[test]
    fn a_mention_is_no_run() {
        for script in [
            "grep npm README.md",
            "git commit -m 'Drop npm; npm i was slow'",
            "git commit -m \"$(cat <<'END'\nnpm i\nEND\n)\"",
            "cat > notes.md <<END\nnpm i\nEND",
            "which npm; command -v npm # npm i",
            "pnpm i",
            "case $x in yarn|npm) echo hi;; esac",
            "case $x in a) b;; npm|yarn) echo hi;; esac",
            "[[ $a =~ (npm|yarn) ]]",
            "sudo grep npm log",
            "for tool in npm yarn; do echo $tool; done",
        ] {
            assert!(!runs(script, "npm"), "{script}");
        }
    }

    #[test]
    fn further_words_narrow_it() {
        for (script, words, expected) in [
            ("git -C web push", "git push", true),
            ("git -C push status", "git push", false),
            ("git stash push", "git push", false),
            ("git --no-pager grep push", "git push", false),
            ("git push -u origin HEAD:main", "git push origin main", true),
            ("git push origin main", "git push main", true),
            ("git push origin maintenance", "git push main", false),
            ("git push origin main --force", "git push --force", true),
            ("git push --force-with-lease", "git push --force", false),
            ("git commit -m --no-verify", "git commit --no-verify", false),
            ("rm -f -r build", "rm -rf", true),
            ("rm -r build", "rm -rf", false),
            ("kubectl -n shop delete pod web", "kubectl delete", true),
            ("python3.12 -m pip install six", "pip install", true),
            ("pip3 install six", "pip install", true),
            ("uv run --extra dev pytest", "pytest", true),
            ("pnpm --filter api exec prisma migrate reset", "prisma migrate reset", true),
            ("yarn prisma migrate reset", "prisma migrate reset", true),
            ("pnpm rm left-pad", "rm", false),
        ] {
            assert_eq!(runs(script, words), expected, "{script}");
        }
    }

    #[test]
    fn writing_is_told_from_reading() {
        let written = |script| effects(script).writes.into_iter().map(|write| write.path).collect::<Vec<_>>().join(" ");
        assert_eq!(written("cat a | sed s/x/y/ b | tee c > d; sed -i.bak s/x/y/ e"), "d c e");
        assert_eq!(written("cd db && cp ../a b; rm -r c"), "db/b/a db/b db/c");
        assert_eq!(written("git diff a; grep -i x a; git checkout main; git checkout -b a main"), "");
        assert_eq!(written("(cd a; touch b); (touch c); cd d; cd -; touch e; pushd f; popd; touch g"), "a/b c e g");
        assert_eq!(written("git -C db rm -r a; git checkout HEAD b; cp -t c d; find e -delete"), "db/a b c/d c e");
        assert_eq!(written("sed -i '' s/a/b/ c; sed -i -e s/a/b/ -e s/c/d/ e; perl -0pi -e s/a/b/ f"), "c e f");
        assert_eq!(written("cp .env .env.backup; rsync -a a b.d --exclude .env"), ".env.backup b.d");
    }
}
