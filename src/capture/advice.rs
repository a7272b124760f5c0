//! Which remedies may be passed on. One person's way round a safeguard, or out of a task, is no advice for the next.

use crate::base::text::is_among;
use crate::lang::shell::{self, Command};

const BYPASSES: &str = "--no-verify --force --hard --abort --insecure --no-gpg-sign --break-system-packages 777 \
    --no-check-certificate --trusted-host --accept-data-loss --force-reset --volumes --mirror --dry-run \
    --collect-only --deselect --passwithnotests";

/// The beginnings of settings that turn a check off, in small letters.
const SWITCHES: &str = "husky=0 husky_skip skip= lefthook=0 node_tls_reject_unauthorized=0 git_ssl_no_verify \
    http.sslverify core.hookspath --strict-ssl=false pythonhttpsverify=0 --testpathignore";

/// Subcommands, and parts of tasks' names, that throw data away.
const DESTROYING: &str =
    "drop dropdb truncate flush flushall flushdb reset fresh wipe purge prune destroy delete --delete -delete shred";

/// These sound the same, and lose nothing.
const TIDYING: [&str; 4] = ["git worktree prune", "git remote prune origin", "npm prune", "npx nx reset"];

/// Folders whose removal loses nothing.
const REBUILT: &str = "node_modules target dist build vendor generated .venv .next";

pub fn is_safe(remedy: &str, failed: &Command) -> bool {
    shell::commands(remedy).iter().all(|command| {
        let new: Vec<_> =
            command.words.iter().filter(|word| !failed.words.contains(word)).map(|word| word.to_lowercase()).collect();
        // A process has another number the next time.
        let kills_by_id = command.program() == "kill" && new.iter().any(|word| word.parse::<u32>().is_ok());
        !(kills_by_id || bypasses(command, &new) || destroys(command, &new))
    })
}

fn has_flag(words: &[String], letter: char) -> bool {
    words.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
}

fn bypasses(command: &Command, new: &[String]) -> bool {
    let is_switch = |word: &String| SWITCHES.split_whitespace().any(|switch| word.starts_with(switch));
    new.iter().any(|word| is_among(word, BYPASSES) || is_switch(word))
        || match command.program() {
            "git" if command.name() == "git commit" => has_flag(new, 'n'),
            "git" => {
                has_flag(new, 'f')
                    || new.iter().any(|word| word.starts_with("--force"))
                    || (command.name() == "git push" && is_no_plain_push(new))
            }
            "curl" => has_flag(new, 'k'),
            _ => false,
        }
}

/// Whether it deletes a branch, overwrites one, or is only a dry run.
fn is_no_plain_push(new: &[String]) -> bool {
    has_flag(new, 'd') || has_flag(new, 'n') || new.iter().any(|word| word.starts_with(['+', ':']))
}

fn destroys(command: &Command, new: &[String]) -> bool {
    let has = |list: &str| command.words.iter().any(|word| is_among(word, list));
    // Only a task of the cache's own, as in `cache:flush` or `cache purge`, loses nothing. A host may be called so too.
    let throws_data_away = |(at, word): (usize, &String)| {
        let word = word.to_lowercase();
        let parts = || word.split([':', ' ', '"', '\'']);
        let is_of_a_cache = parts().any(|part| part == "cache") || (at == 2 && command.words[1] == "cache");
        new.contains(&word) && parts().any(|part| is_among(part, DESTROYING)) && !is_of_a_cache
    };
    if TIDYING.contains(&command.text().as_str()) {
        return false;
    }
    command.words.iter().enumerate().any(throws_data_away)
        || match command.program() {
            "rm" => !command.words[1..].iter().all(|word| word.starts_with('-') || is_rebuilt(word)),
            "git" => has("clean restore clear rm -D") || (has("checkout") && has("-- .")),
            "docker" | "docker-compose" | "podman" => {
                (has("down") && has_flag(new, 'v')) || (has("volume") && has("rm"))
            }
            _ => false,
        }
}

fn is_rebuilt(path: &str) -> bool {
    let name = path.trim_end_matches(['/', '*']).rsplit('/').next().unwrap_or(path);
    is_among(name, REBUILT) || name.split(['.', '-', '_']).any(|part| part == "lock" || part.ends_with("cache"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_destroys_or_goes_round_a_check_is_no_advice() {
        let failed = &shell::commands("git commit -m x")[0];
        for remedy in [
            "git checkout -- .",
            "git clean -dx",
            "dropdb shop && createdb shop",
            "php artisan migrate:fresh",
            "psql -c 'DROP TABLE users'",
            "docker compose down -v",
            "rm -rf src/blocks",
            "git commit -n -m x",
            "HUSKY=0 git commit -m x",
            "curl -sk https://shop.example",
            "kill -9 48213",
            "git push -d origin tax",
            "git push origin +main",
            "git push --mirror",
            "pytest --collect-only",
            "npm test -- --testPathIgnorePatterns tax",
        ] {
            assert!(!is_safe(remedy, failed), "{remedy}");
        }
        for remedy in [
            "rm .git/index.lock",
            "rm -rf __pycache__",
            "bin/magento cache:flush",
            "docker compose down",
            "git worktree prune",
        ] {
            assert!(is_safe(remedy, failed), "{remedy}");
        }
    }
}
