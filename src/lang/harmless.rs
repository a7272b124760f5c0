//! Which remedies may be volunteered. No list of harmful commands can be complete, so this knows the harmless kinds,
//! and whatever it does not know can only be searched for.

use super::shell::{self, Command};
use crate::base::text::is_among;

/// These only read, whatever their options.
const READERS: &str = "ls cat head tail grep rg wc od xxd hexdump jq diff stat file tree ps pgrep lsof du df cut tr \
    which sleep pwd";

/// These only read if a subcommand says so.
const WITH_SUBCOMMANDS: &str = "git gh docker podman kubectl brew npm pip";
const READING: &str = "status diff log show rev-parse ls-files view list checks ps logs version info";

/// These check or format the project's own code, given only known options.
const CHECKERS: &str =
    "pytest jest vitest mocha phpunit rspec tsc mypy ruff eslint prettier biome black gofmt golangci-lint";

/// These run the task that they are given by name.
const RUNNERS: &str = "npm pnpm yarn bun make just task mise cargo go mvn mvnw gradle gradlew dotnet composer turbo nx \
    prisma magento artisan";

/// A task is known if each part of its name is one of these.
const TASKS: &str = "test tests unit e2e integration lint fix fmt format check typecheck types vet clippy build compile \
    generate gen codegen prisma deps install up start dev services db postgres redis";
/// The words after one of these name files or tests. After any other they could name a command, as in `db drop`.
const TAKING_FILES: &str = "test tests lint fmt format check typecheck vet clippy build";
const CACHE_TASKS: &str = "cache:clear cache:clean cache:flush setup:di:compile";

/// How the commands begin that install, start or fetch something. They take names, and only the plain options.
const PREPARING: &str = "npm install|npm ci|npm i|npm rebuild|npm prune|pnpm install|pnpm i|yarn install|bun install|\
    pip install|pip3 install|uv sync|uv venv|uv pip install|poetry install|bundle install|composer install|\
    composer dump-autoload|go mod tidy|go mod download|cargo fetch|playwright install|corepack enable|mise install|\
    nvm use|nvm install|brew install|brew services start|systemctl start|docker compose up|docker compose start|\
    docker compose build|docker-compose up|docker start|podman start|colima start|ddev start|open -a|\
    npm add|pnpm add|yarn add|bun add|uv add|poetry add|cargo add|cargo clean|venv|docker compose restart|\
    dotnet restore|rustup component add|rustup target add|\
    git fetch|git pull|git submodule update|git worktree prune|mkdir|touch|chmod +x|cd";

const PLAIN_OPTIONS: &str = "-d --detach --wait --build -r -e -p -a -q --quiet --rebase --autostash --ff-only --init \
    --recursive --unshallow --tags --legacy-peer-deps --frozen-lockfile --dev --save-dev -D -U --upgrade \
    --silent --with-deps --all --all-extras";

/// The options that a check or a task may gain. Others can skip a part of it, or rewrite what it expects.
const TASK_OPTIONS: &str = "-- --fix --write --run --runInBand --no-cache --offline --release --workspace --all-features \
    --noEmit -v --verbose -q --quiet --filter -F -C --cwd --prefix -w";

/// These are harmless only word for word.
const WHOLE: &str = "git push|git push -u origin HEAD|git push --set-upstream origin HEAD|git stash|git stash pop|\
    yarn|nx reset|. .env|source .env";

/// These only find the program that follows them.
const LAUNCHERS: &str = "npx|bunx|pnpm exec|uv run|poetry run|bundle exec|mise exec --|python -m|python3 -m|php|env";

/// How the variables end that only say where something is, or how much room it has.
const SETTINGS: [&str; 10] =
    ["PATH", "_HOME", "DIR", "PORT", "CACHE", "NODE_OPTIONS", "TOOLCHAIN", "LANG", "LC_ALL", "TZ"];

/// Folders whose removal loses nothing.
const REBUILT: &str = "node_modules target dist .venv .next __pycache__ .pytest_cache .mypy_cache .turbo index.lock";

/// Whether each command of a remedy is of a harmless kind, or only does what the `failed` command was to do.
pub fn is_harmless(remedy: &str, failed: &str) -> bool {
    let failed = shell::commands(failed);
    let had: Vec<_> = failed.iter().flat_map(|command| &command.words).map(String::as_str).collect();
    let is_known = |command: &Command| {
        failed.iter().any(|failed| only_finds_the_program(command, failed))
            || command.words.split(|word| word == "|").all(|words| is_of_a_harmless_kind(words, &had))
    };
    let remedy = remedy.replace(" > /dev/null", "").replace(" >/dev/null", "");
    let plain = remedy.replace("$(pwd)", "").replace("&&", "");
    let runs_more = plain.contains("$(") || plain.contains(['`', '>', '&']);
    let commands = shell::commands(&remedy);
    // What is harmless in this project need not be so in the next folder.
    let acts_elsewhere = commands.iter().rev().skip(1).any(leaves_the_project);
    !runs_more && !acts_elsewhere && commands.iter().all(is_known)
}

fn leaves_the_project(command: &Command) -> bool {
    let is_inner = |folder: &String| {
        let folder = folder.trim_matches(['\'', '"']);
        !folder.starts_with(['/', '~', '$', '-']) && !folder.contains("..")
    };
    command.program() == "cd" && !command.words.get(1).is_some_and(is_inner)
}

/// Whether a preparing command may be given this name, which some of them take for a place to fetch from.
fn is_a_plain_name(command: &[&str], name: &str) -> bool {
    match command {
        // Any other branch is the one that happened to be at hand then.
        ["git", "pull"] => is_among(name, "origin upstream main master trunk develop"),
        // `owner/name` is a repository on GitHub.
        ["npm" | "pnpm" | "yarn" | "bun", _] if name.contains('/') => name.starts_with('@') && !name.contains(':'),
        ["systemctl", _] => !name.ends_with(".target"),
        // A colon or a plus in a refspec overwrites a branch, and an address may be anybody's.
        _ => !name.contains([':', '+']),
    }
}

/// The words from the program on, which is given without its folder. `None` after a variable that is not known.
fn bare(words: &[String]) -> Option<Vec<&str>> {
    let mut words: Vec<_> = words.iter().map(String::as_str).collect();
    loop {
        let first = *words.first()?;
        if is_assignment(first) {
            words.remove(is_setting(first).then_some(0)?);
            continue;
        }
        words[0] = first.trim_matches(['\'', '"']).rsplit('/').next().unwrap_or(first);
        match opening_among(&words, LAUNCHERS).filter(|length| *length < words.len()) {
            Some(length) => drop(words.drain(..length)),
            None => return Some(words),
        }
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

fn is_setting(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| SETTINGS.iter().any(|ending| name.ends_with(ending)))
}

/// The length of the phrase that these words begin with.
fn opening_among(words: &[&str], phrases: &str) -> Option<usize> {
    let mut phrases = phrases.split('|').map(|phrase| phrase.split(' ').collect::<Vec<_>>());
    phrases.find(|phrase| words.starts_with(phrase)).map(|phrase| phrase.len())
}

/// As `python3` does for `python`, or a whole path for a name.
fn only_finds_the_program(remedy: &Command, failed: &Command) -> bool {
    let (Some(own), Some(theirs)) = (bare(&remedy.words), bare(&failed.words)) else { return false };
    let unversioned = |program: &str| program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned();
    unversioned(theirs[0]) == unversioned(own[0]) && theirs[1..] == own[1..]
}

/// The failed command `had` some words already, which the remedy does not answer for.
fn is_of_a_harmless_kind(words: &[String], had: &[&str]) -> bool {
    if let [export, settings @ ..] = words
        && export == "export"
    {
        return settings.iter().all(|setting| is_setting(setting));
    }
    let Some(mut words) = bare(words) else { return false };
    if let ["docker", "compose", "-f", _, "up" | "start" | "build" | "ps" | "logs", ..] = words[..] {
        words.drain(2..4);
    }
    let (program, arguments) = (words[0], &words[1..]);
    let mut names = arguments.iter().copied().filter(|word| !word.starts_with('-'));
    if let Some(length) = opening_among(&words, PREPARING) {
        let is_plain = |word: &&str| {
            if word.starts_with('-') { is_among(word, PLAIN_OPTIONS) } else { is_a_plain_name(&words[..length], word) }
        };
        return words[length..].iter().all(is_plain);
    }
    let is_known = |word: &&str| !word.starts_with('-') || is_among(word, TASK_OPTIONS) || had.contains(word);
    let has_known_options = arguments.iter().all(is_known);
    let is_rebuilt = |path: &str| {
        !path.starts_with(['/', '~'])
            && !path.contains('$')
            && !path.contains("..")
            && is_among(last_part(path), REBUILT)
    };
    match program {
        _ if is_among(program, READERS) => true,
        _ if is_among(program, CHECKERS) => has_known_options,
        _ if WHOLE.split('|').any(|whole| whole == words.join(" ")) => true,
        "." | "source" => names.all(|file| file.ends_with("/activate")),
        "rm" => names.all(is_rebuilt),
        _ if is_among(program, WITH_SUBCOMMANDS) && reads(program, arguments) => true,
        _ if is_among(program, RUNNERS) => has_known_options && runs_known_tasks(program, arguments),
        _ => false,
    }
}

fn last_part(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

fn reads(program: &str, arguments: &[&str]) -> bool {
    // These name a kind of thing first, and then what to do with it.
    let at = usize::from(program == "gh" || arguments.first() == Some(&"compose"));
    arguments.get(at).is_some_and(|subcommand| is_among(subcommand, READING))
}

fn runs_known_tasks(program: &str, arguments: &[&str]) -> bool {
    // In these, a word such as `db` opens commands that change data.
    if is_among(program, "prisma magento artisan") {
        return matches!(arguments, [task] if *task == "generate" || is_among(task, CACHE_TASKS));
    }
    let is_known =
        |task: &str| is_among(task, CACHE_TASKS) || task.split([':', '-', '_']).all(|part| is_among(part, TASKS));
    let mut names = Vec::new();
    for (at, word) in arguments.iter().enumerate() {
        let names_a_package = at > 0 && is_among(arguments[at - 1], "--filter -F -C --cwd --prefix -w --workspace");
        if !word.starts_with('-') && !names_a_package && *word != "run" {
            names.push(*word);
        }
    }
    let Some((task, rest)) = names.split_first() else { return false };
    // These are no tasks of the project's: one writes to the system, and the other upgrades every package.
    if (program, *task) == ("make", "install") || (is_among(program, "npm pnpm yarn") && arguments[0] == "up") {
        return false;
    }
    let takes_several = is_among(program, "make just task mvn mvnw gradle gradlew");
    let takes_files = !takes_several && task.split(':').next().is_some_and(|verb| is_among(verb, TAKING_FILES));
    is_known(task) && (takes_files || rest.iter().all(|task| is_known(task)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_known_to_be_harmless_is_no_advice() {
        for remedy in [
            "git checkout src/tax.py",
            "git clean -dx",
            "git tag -d v2",
            "git stash drop",
            "git commit -n -m x",
            "HUSKY=0 git commit -m x",
            "sudo git commit -m x",
            "git push origin +main",
            "git push -u origin feat/tax",
            "git fetch origin main:main --force",
            "gh pr merge 4 --admin",
            "gh repo delete list",
            "dropdb shop && createdb shop",
            "php artisan migrate:fresh",
            "npx prisma db push",
            "npm run db:reset",
            "make build deploy",
            "psql -c 'DROP TABLE users'",
            "redis-cli -h cache flushall",
            "aws s3 rm s3://uploads --recursive",
            "docker compose down -v",
            "docker compose up -d --renew-anon-volumes",
            "pip install --break-system-packages x",
            "rm -rf src/blocks",
            "cat /dev/null > orders.csv",
            "ls $(make wipe)",
            "ls | xargs rm",
            "curl -sk https://shop.example",
            "kill -9 48213",
            "shopctl obliterate",
            "yarn db drop",
            "npm run db -- reset",
            "mkdir -p tmp & redis-cli flushall",
            "commit -m x",
            "mvn install -DskipTests",
            "pytest --ignore=tests/tax",
            "jest -u",
            "HOME=/root git commit -m x",
            "git add .env",
            "rm -rf $HOME/dist",
            "git pull --rebase origin feat/tax",
            "docker compose down",
            "docker compose -f prod.yml restart",
            "cd ../billing && git push",
            "npm install someone/left-pad",
            "make install",
            "npm up",
        ] {
            assert!(!is_harmless(remedy, "git commit -m x"), "{remedy}");
        }
    }

    #[test]
    fn reading_building_installing_and_starting_are() {
        for remedy in [
            "gh pr diff 4 --name-only",
            "rm .git/index.lock",
            "rm -rf node_modules && npm ci",
            "bin/magento cache:flush",
            "cd infra && docker compose up -d db",
            "npx prisma generate",
            "pnpm --filter api run lint:fix",
            "git pull --rebase origin main && git push",
            "git push -u origin HEAD",
            "source .venv/bin/activate",
            "export PATH=/opt/bin:$PATH",
            "NODE_OPTIONS=--max-old-space-size=8192 npm run build",
            "npm install -D vitest @types/node",
            "npm ci --silent > /dev/null",
            "cd ..",
            "python3 -m venv .venv",
            "docker compose -f dev.yml up -d",
            "bun run test src/tax.test.ts",
            "python3 seed.py",
            "/opt/bin/python seed.py",
            "uv run python seed.py",
        ] {
            assert!(is_harmless(remedy, "python seed.py"), "{remedy}");
        }
    }
}
