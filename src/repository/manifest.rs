//! The packages that a project depends on, by its manifests.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::base::input;

const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "package.json", "composer.json", "pyproject.toml", "requirements.txt", "go.mod"];

/// Their names as people say them, in small letters. A manifest that cannot be read names none.
pub fn packages(folders: &[&Path]) -> BTreeSet<String> {
    let mut names = Vec::new();
    for (folder, name) in folders.iter().flat_map(|folder| MANIFESTS.map(|name| (folder, name))) {
        let Ok(Some(text)) = input::read_text(&folder.join(name)) else { continue };
        match name.rsplit('.').next() {
            Some("toml") => collect(&toml::from_str(&text).unwrap_or_default(), false, &mut names),
            Some("json") => collect(&serde_json::from_str(&text).unwrap_or_default(), false, &mut names),
            Some("mod") => {
                names.extend(text.lines().filter(|line| line.contains(" v")).map(|line| line.replace("require ", "")))
            }
            _ => names.extend(text.lines().map(String::from)),
        }
    }
    names.iter().filter_map(|name| spoken(name)).collect()
}

/// Every format lists them under a key with "dependenc" or "require" in it, as keys or as strings.
fn collect(value: &Value, is_list: bool, names: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        if is_list && !inner.is_array() {
            names.push(key.clone());
        } else {
            collect(inner, is_list || key.to_lowercase().contains("dependenc") || key.starts_with("require"), names);
        }
    }
    names.extend(
        value.as_array().into_iter().flatten().filter(|_| is_list).filter_map(|item| item.as_str().map(String::from)),
    );
}

/// `redis` for `redis>=5`, `github.com/redis/go-redis/v9` and `ext-redis`.
fn spoken(entry: &str) -> Option<String> {
    let name = entry.trim().split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c)).next()?.to_lowercase();
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let name = name.rsplit('/').find(|part| !is_version(part))?;
    let name = ["go-", "node-", "python-", "ext-"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    (name.len() > 2 && name.starts_with(char::is_alphabetic)).then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_manifest_names_its_packages() {
        for (name, text) in [
            ("Cargo.toml", "[package]\nname = \"shop\"\n[dependencies]\nredis = { version = \"1\" }"),
            ("package.json", "\u{feff}{\"name\": \"shop\", \"devDependencies\": {\"redis\": \"^4\"}}"),
            ("composer.json", "{\"require\": {\"ext-redis\": \"*\"}}"),
            ("pyproject.toml", "[project.optional-dependencies]\ncache = [\"Redis[hiredis]>=5\"]"),
            ("requirements.txt", "# cache\r\nredis==5.0\r\n"),
            ("go.mod", "module shop\ngo 1.22\nrequire (\n\tgithub.com/redis/go-redis/v9 v9.5.1\n)"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join(name), text).unwrap();
            assert_eq!(Vec::from_iter(packages(&[folder.path()])), ["redis"], "{name}");
        }
    }
}
