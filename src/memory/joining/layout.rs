//! What a path alone suggests of the repository that was there.

use std::path::{Path, PathBuf};

/// A folder that keeps one repository's worktrees side by side.
#[derive(Debug, PartialEq)]
pub struct Nest {
    pub folder: PathBuf,
    pub repository: String,
    /// The main checkout, if the layout says where that is.
    pub main: Option<PathBuf>,
}

/// The last part of a path, also of one from another system.
pub fn name_of(folder: &Path) -> String {
    folder.to_string_lossy().rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or("").to_owned()
}

fn is_a_home(folder: &Path, user_home: &Path) -> bool {
    folder == user_home
        || folder == Path::new("/root")
        || folder.parent().is_none_or(|above| ["home", "Users"].contains(&name_of(above).as_str()))
}

/// Knows `REPO.worktrees/NAME`, `REPO/.worktrees/NAME`, `REPO/.claude/worktrees/NAME`, `worktrees/REPO/NAME`,
/// `workspaces/REPO/NAME` and `worktrees/ID/REPO`.
pub fn nest_of(folder: &Path, user_home: &Path) -> Option<Nest> {
    let is_container = |above: &&Path| name_of(above).ends_with("worktrees") || name_of(above) == "workspaces";
    let container = folder.ancestors().skip(1).find(is_container)?;
    let (name, above) = (name_of(container), container.parent()?);
    let of_main = |main: &Path| Nest { folder: container.into(), repository: name_of(main), main: Some(main.into()) };
    let prefix = name.strip_suffix("worktrees").unwrap_or("").trim_end_matches(['.', '-', '_']);
    if !prefix.is_empty() && !prefix.starts_with('.') {
        return Some(of_main(&above.join(prefix)));
    }
    let below: Vec<_> = folder.strip_prefix(container).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    let owner = if above.ends_with(".claude") { above.parent()? } else { above };
    let is_own = name == ".worktrees" || owner != above || (name == "worktrees" && below.len() == 1);
    if is_own && !is_a_home(owner, user_home) {
        return Some(of_main(owner));
    }
    let repository = match &below[..] {
        [id, repository, ..] if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => repository,
        [repository, _, ..] => repository,
        _ => return None,
    };
    Some(Nest { folder: container.join(&**repository), repository: repository.to_string(), main: None })
}

/// Whether two folders lie as those of two clients do: `clients/acme/shop` and `clients/globex/shop`.
pub fn are_like_rivals(one: &Path, other: &Path, user_home: &Path) -> bool {
    let above = one.ancestors().nth(2).filter(|above| !is_a_home(above, user_home));
    above.is_some() && above == other.ancestors().nth(2) && one.parent() != other.parent()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layout_of_worktrees_names_its_repository() {
        let repository = |path: &str| nest_of(Path::new(path), Path::new("/home/ana")).map(|nest| nest.repository);
        for path in [
            "/home/ana/tool/workspaces/shop/oslo",
            "/home/ana/.tool/worktrees/shop/oslo/src",
            "/home/ana/.tool/worktrees/3fa2/shop",
            "/home/ana/.worktrees/shop/oslo",
            "/home/ana/.claude-worktrees/shop/oslo",
            "/code/shop.worktrees/oslo",
            "/code/shop/.worktrees/ana/oslo",
            "/code/shop/.claude/worktrees/oslo",
        ] {
            assert_eq!(repository(path).as_deref(), Some("shop"), "{path}");
        }
        for path in ["/workspaces/shop", "/home/ana/worktrees/oslo", "/home/ana/clients/acme/shop"] {
            assert_eq!(repository(path), None, "{path}");
        }
    }
}
