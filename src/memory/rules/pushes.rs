//! A `git push` that names no branch pushes the one that is checked out, so a guard must see that name too.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::text::is_among;
use crate::lang::invocation::{GIT_VALUES, Invocation};
use crate::lang::script::UNKNOWN;
use crate::repository::checkout::{branch_at, top_of};

/// Adds the branch to the arguments of each such push. `locate` makes a path of a folder that the script names.
pub fn name_branches(invocations: &mut [Invocation], locate: impl Fn(&str) -> PathBuf) {
    // By checkout, the branch that the script has gone to. `None` if only git knows it.
    let mut switched: HashMap<PathBuf, Option<String>> = HashMap::new();
    for git in invocations.iter_mut().filter(|invocation| invocation.program == "git") {
        let mut folder = locate(&git.folder);
        let mut words = git.arguments.as_slice();
        while let [option, rest @ ..] = words
            && option.starts_with('-')
        {
            words = rest;
            if let [value, rest @ ..] = rest
                && is_among(option, GIT_VALUES)
            {
                folder.extend((option == "-C").then_some(value));
                words = rest;
            }
        }
        let Some((action, rest)) = words.split_first().filter(|(action, _)| is_among(action, "checkout switch push"))
        else {
            continue;
        };
        let Ok(folder) = dunce::canonicalize(folder) else { continue };
        let top = top_of(&folder).to_owned();
        if action != "push" {
            if let Some(branch) = switched_to(action, rest, &folder) {
                switched.insert(top, Some(branch.to_owned()).filter(|branch| branch != "-"));
            }
        } else if names_no_branch(rest) {
            git.arguments.extend(switched.get(&top).cloned().unwrap_or_else(|| branch_at(&top)));
        }
    }
}

/// `None` if it only restores files.
fn switched_to<'a>(action: &str, words: &'a [String], folder: &Path) -> Option<&'a str> {
    if let Some(pair) = words.windows(2).find(|pair| is_among(&pair[0], "-b -B -c -C --create --orphan")) {
        return Some(&pair[1]);
    }
    let is_a_file = |name: &str| words.iter().any(|word| word == "--") || folder.join(name).exists();
    match operands(words).as_slice() {
        [name] if action == "switch" || !is_a_file(name) => Some(name),
        _ => None,
    }
}

fn names_no_branch(words: &[String]) -> bool {
    match operands(words).as_slice() {
        [] | [_] => !words.iter().any(|word| word == "--tags"),
        // What a command prints there is mostly the name of the current branch.
        [_, references @ ..] => references.iter().any(|name| ["HEAD", "+HEAD", "@", UNKNOWN].contains(name)),
    }
}

fn operands(words: &[String]) -> Vec<&str> {
    let befores = [""].into_iter().chain(words.iter().map(String::as_str));
    let is_operand =
        |word: &str, before: &str| (word == "-" || !word.starts_with('-')) && !is_among(before, "-o --push-option");
    words.iter().zip(befores).filter(|(word, before)| is_operand(word, before)).map(|(word, _)| word.as_str()).collect()
}
