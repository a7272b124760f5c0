//! Reads the imports in `src`, and holds them to the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// From the bottom up. A module uses only those on lower rows.
const ROWS: [&str; 15] = [
    "base",
    "lang",
    "model",
    "config",
    "repository launch agents",
    "store embed llm transcript",
    "search",
    "memory",
    "extract graphiti",
    "capture recall",
    "sources transfer pairing",
    "worker schedule install health",
    "hook mcp web",
    "cli",
    "fuzz",
];

type Module = Vec<String>;

/// The paths that a tree such as `a::{b, c::{d, e}}` names.
fn paths(tree: &str) -> Vec<String> {
    let (mut prefixes, mut path, mut all) = (Vec::<String>::new(), String::new(), Vec::new());
    for c in tree.chars().filter(|c| !c.is_whitespace()).chain([',']) {
        match c {
            '{' => prefixes.push(std::mem::take(&mut path)),
            ',' | '}' => {
                all.extend((!path.is_empty()).then(|| prefixes.concat() + &std::mem::take(&mut path)));
                prefixes.truncate(prefixes.len() - usize::from(c == '}'));
            }
            c => path.push(c),
        }
    }
    all
}

/// Each module with the modules that its code, its unit tests apart, names or hands on.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for file in walkdir::WalkDir::new(&root).into_iter().flatten().map(walkdir::DirEntry::into_path) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let module: Module =
            path.iter().map(|part| part.to_string_lossy().into_owned()).filter(|part| part != "mod").collect();
        if file.extension().is_some_and(|extension| extension == "rs") && !["lib", "main"].contains(&&*module[0]) {
            sources.insert(
                module,
                std::fs::read_to_string(file).unwrap().split("\nmod tests {").next().unwrap().to_owned(),
            );
        }
    }
    let named = Regex::new(r"(?m)^(?:pub )?use ([^;]+);|[^:\w]([a-z_]+(?:::\w+)+)").unwrap();
    let resolve = |from: &Module, path: &str| {
        let mut module = from.clone();
        for part in path.split("::") {
            match part {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if sources.contains_key(&[&module[..], &[part.to_owned()]].concat()) => module.push(part.into()),
                _ => break,
            }
        }
        module
    };
    let used = |(module, source): (&Module, &String)| {
        let trees =
            named.captures_iter(source).flat_map(|found| paths(found.get(1).or(found.get(2)).unwrap().as_str()));
        (
            module.clone(),
            trees.map(|path| resolve(module, &path)).filter(|used| used != module && !used.is_empty()).collect(),
        )
    };
    sources.iter().map(used).collect()
}

#[test]
fn the_reader_sees_every_way_of_naming_a_module() {
    assert_eq!(paths("crate::{a, b::{self, C}}"), ["crate::a", "crate::b::self", "crate::b::C"]);
    let module = |path: &str| path.split('/').map(String::from).collect::<Module>();
    let used = &imports()[&module("recall/prompt")];
    assert!(["recall/select", "search", "recall/frame"].iter().all(|path| used.contains(&module(path))), "{used:?}");
    assert!(imports()[&module("agents")].contains(&module("agents/codex")));
}

#[test]
fn imports_run_down_the_layers() {
    let row =
        |module: &Module| ROWS.iter().position(|row| row.split(' ').any(|name| name == module[0])).expect(&module[0]);
    for (module, used) in imports() {
        for used in used.iter().filter(|used| used[0] != module[0]) {
            assert!(row(used) < row(&module), "{} imports {}, which is not below it", module.join("/"), used.join("/"));
        }
    }
}

#[test]
fn no_folder_has_a_circle_among_its_parts() {
    // Each import counts between the two parts of the nearest folder that holds both ends.
    let mut edges = BTreeSet::new();
    for (module, used) in imports() {
        for used in used {
            let shared = module.iter().zip(&used).take_while(|(a, b)| a == b).count();
            let part = |module: &Module| module[..module.len().min(shared + 1)].join("/");
            edges.insert((part(&module), part(&used)));
        }
    }
    // What is left once every import of a part that imports nothing has gone is a circle, or leads to one.
    loop {
        let importers: BTreeSet<_> = edges.iter().map(|(from, _)| from.clone()).collect();
        let before = edges.len();
        edges.retain(|(_, to)| importers.contains(to));
        if edges.len() == before {
            break;
        }
    }
    assert!(edges.is_empty(), "{edges:#?}");
}
