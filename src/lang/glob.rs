//! Paths against globs, by the rules of `.gitignore`.

/// Whether a glob names a path, or a folder that holds it. One without an inner `/` names it at any depth.
/// Letter case is ignored, as many disks do.
pub fn covers(glob: &str, path: &str) -> bool {
    let (glob, path) = (anchored(glob), path.trim_start_matches('/').to_lowercase());
    fast_glob::glob_match(&glob, &path) || fast_glob::glob_match(format!("{glob}/**"), &path)
}

/// Whether what a glob names lies within a folder, and so goes with it.
pub fn lies_within(glob: &str, folder: &str) -> bool {
    let folder = folder.trim_end_matches('*').trim_matches('/').to_lowercase();
    folder.is_empty() || anchored(glob).strip_prefix(&folder).is_some_and(|rest| rest.starts_with('/'))
}

fn anchored(glob: &str) -> String {
    let glob = glob.trim().trim_end_matches('/').to_lowercase();
    if glob.contains('/') {
        glob.trim_start_matches("./").trim_start_matches('/').to_owned()
    } else {
        format!("**/{glob}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_covers_what_it_would_ignore() {
        for (glob, path, expected) in [
            ("*.lock", "web/yarn.lock", true),
            (".env", ".env", true),
            (".env", "web/.ENV", true),
            (".env", ".env.example", false),
            ("db/migrations", "db/migrations/2026/a.sql", true),
            ("./db/", "db/a.sql", true),
            ("/db", "web/db/a.sql", false),
            ("db/*.sql", "web/db/a.sql", false),
            ("src/**/*.{ts,tsx}", "src/a.tsx", true),
        ] {
            assert_eq!(covers(glob, path), expected, "{glob} {path}");
        }
        assert!(lies_within("db/migrations/**", "db") && !lies_within("db/migrations/**", "d"));
    }
}
