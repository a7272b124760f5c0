//! Magento 2 modules: one episode for each that is documented. No PHP is run, and no class is read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

use super::folder;
use crate::base::time::Time;
use crate::base::usage::require;
use crate::base::{files, input};
use crate::memory::ingest::Ingest;
use crate::model::{Channel, Content, Draft};

const NEVER_ENTERED: [&str; 8] = ["Test", "Tests", "tests", "_files", "generated", "node_modules", ".git", "view"];

const CHANGELOG_ENTRIES: usize = 3;

const CHANGELOG_LINES: usize = 60;

#[derive(clap::Args)]
pub struct Options {
    /// The Magento project's folder [default: this one]
    #[arg(value_name = "ROOT", conflicts_with = "project_root")]
    given: Option<PathBuf>,
    /// The same as ROOT
    #[arg(long, value_name = "ROOT")]
    project_root: Option<PathBuf>,
    /// Also read the modules under vendor, apart from Magento's own
    #[arg(long)]
    include_vendor: bool,
}

/// What the project as a whole says of its modules.
struct Project {
    root: PathBuf,
    lock: Value,
    switches: String,
}

pub fn read(ingest: &mut Ingest, options: &Options) -> Result<()> {
    let root = files::existing(options.given.as_ref().or(options.project_root.as_ref()).or(Some(&".".into())))?;
    let mut places = vec![root.join("app/code")];
    if options.include_vendor {
        places.push(root.join("vendor"));
    }
    places.retain(|place| place.is_dir());
    // A module's own repository has no app/code.
    if places.is_empty() && ["etc/module.xml", "src"].iter().any(|sign| root.join(sign).exists()) {
        places.push(root.clone());
    }
    require!(
        !places.is_empty(),
        "{} has no app/code: give a Magento project's folder, or add --include-vendor",
        root.display()
    );
    let entered = |entry: &walkdir::DirEntry| {
        // A vendor or a module may itself be called Test.
        let is_name = entry.depth() <= 2 && !entry.path().parent().is_some_and(|above| above.join("etc").exists());
        entry.depth() == 0
            || (is_name && entry.file_name() == "Test")
            || !NEVER_ENTERED.iter().chain(&["vendor"]).any(|name| entry.file_name() == *name)
    };
    let walks = places.iter().flat_map(|place| {
        WalkDir::new(place).follow_links(true).max_depth(8).sort_by_file_name().into_iter().filter_entry(entered)
    });
    let folders: Vec<_> = walks
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter_map(|path| path.ends_with("etc/module.xml").then(|| path.ancestors().nth(2).map(Path::to_owned))?)
        .collect();
    let switches = input::read_text(&root.join("app/etc/config.php"))
        .ok()
        .flatten()
        .unwrap_or_default()
        .replace([' ', '\t'], "")
        .replace('"', "'");
    let project = Project { lock: json(&root.join("composer.lock")).unwrap_or_default(), switches, root };
    let (collection, mut seen) = (format!("modules:{}", folder::identity(ingest, &project.root)?), HashSet::new());
    ingest.progress.begin("Reading modules", Some(folders.len() as u64));
    for folder in &folders {
        match describe(&project, folder) {
            Ok((name, _)) if name.starts_with("Magento_") && folder.starts_with(project.root.join("vendor")) => {
                ingest.skip("Magento's own modules")
            }
            Ok((name, _)) if !seen.insert(name.clone()) => ingest.skip("second copies of a module"),
            Ok((_, None)) => ingest.skip("modules with no README, changelog or description"),
            Ok((name, Some((body, time)))) => {
                let source = format!("file://{}/", folder.display());
                let draft = Draft::document(
                    &ingest.group,
                    Channel::MagentoModule,
                    format!("module:{name}"),
                    name,
                    source,
                    Content::Body(body),
                );
                ingest.add(Draft { time, collection: Some(collection.clone()), ..draft })?;
            }
            Err(error) => ingest.fail(&folder.to_string_lossy(), &error),
        }
        ingest.progress.advance(1);
    }
    let complete = ingest.report.failed == 0;
    ingest.remove_missing(Channel::MagentoModule, &collection, |episode, in_collection| {
        complete && in_collection && (options.include_vendor || !episode.source.replace('\\', "/").contains("/vendor/"))
    })
}

fn json(path: &Path) -> Result<Value> {
    input::parse_json(input::read_text(path)?.unwrap_or_default().as_bytes())
        .with_context(|| format!("{} is not JSON", path.display()))
}

/// The module's folder, and those above it as far as its package's root. The project's own
/// documents are never a module's.
fn homes<'a>(project: &Project, folder: &'a Path) -> Vec<&'a Path> {
    let shared = [project.root.join("app/code"), project.root.join("vendor")];
    let within = folder
        .ancestors()
        .take_while(|above| above.starts_with(&project.root) && !shared.iter().any(|top| top == above));
    let within: Vec<_> = within.take(4).collect();
    let root = within.iter().position(|above| above.join("composer.json").exists()).unwrap_or(0);
    within.into_iter().take(root + 1).collect()
}

/// A module's name and, if it is documented, its description with the date of that.
fn describe(project: &Project, folder: &Path) -> Result<(String, Option<(String, Time)>)> {
    let manifest = folder.join("etc/module.xml");
    let xml = input::read_text(&manifest)?.context("module.xml is not text")?;
    let options = roxmltree::ParsingOptions { nodes_limit: 10_000, ..Default::default() };
    let document =
        roxmltree::Document::parse_with_options(xml.trim_start(), options).context("module.xml is not well-formed")?;
    let module = document
        .root_element()
        .children()
        .find(|node| node.has_tag_name("module"))
        .context("module.xml names no module")?;
    let name = module.attribute("name").context("module.xml names no module")?.to_owned();
    let homes = homes(project, folder);
    let find = |stem: &str| {
        let named =
            |file: &PathBuf| file.file_stem().is_some_and(|found| found.eq_ignore_ascii_case(stem)) && file.is_file();
        homes.iter().find_map(|home| files::entries(home).into_iter().find(named))
    };
    let text = |file: &Option<PathBuf>| {
        Ok::<_, anyhow::Error>(
            file.as_deref().map(input::read_text).transpose()?.flatten().unwrap_or_default().trim().to_owned(),
        )
    };
    let package_file = homes.last().map(|home| home.join("composer.json")).filter(|file| file.exists());
    let package = package_file.as_deref().map(json).transpose()?.unwrap_or_default();
    let (readme_file, changelog_file) = (find("readme"), find("changelog"));
    let (readme, changelog, about) =
        (text(&readme_file)?, head(&text(&changelog_file)?), package["description"].as_str().unwrap_or("").trim());
    if readme.is_empty() && changelog.is_empty() && matches!(about, "" | "N/A") {
        return Ok((name, None));
    }
    let locked = project.lock["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|locked| locked["name"].is_string() && locked["name"] == package["name"]);
    let version = package["version"]
        .as_str()
        .or(locked.and_then(|locked| locked["version"].as_str()))
        .or(module.attribute("setup_version"));
    let licences = package["license"]
        .as_array()
        .map_or(std::slice::from_ref(&package["license"]), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str);
    let sequence = module
        .children()
        .filter(|node| node.has_tag_name("sequence"))
        .flat_map(|node| node.children())
        .filter_map(|node| node.attribute("name"));
    let requires = package["require"].as_object().into_iter().flat_map(|required| required.keys()).map(String::as_str);
    let state = [("0", "disabled"), ("1", "enabled")]
        .into_iter()
        .find(|(switch, _)| project.switches.contains(&format!("'{name}'=>{switch}")));
    let facts = [
        ("Magento module", name.clone()),
        ("Description", about.to_owned()),
        ("Package", package["name"].as_str().unwrap_or("").to_owned()),
        ("Version", version.unwrap_or("").to_owned()),
        ("Licence", licences.collect::<Vec<_>>().join(", ")),
        ("State", state.map_or("", |(_, state)| state).to_owned()),
        ("Loads after", sequence.collect::<Vec<_>>().join(", ")),
        ("Requires", requires.collect::<Vec<_>>().join(", ")),
    ];
    let facts: Vec<_> =
        facts.iter().filter(|(_, value)| !value.is_empty()).map(|(label, value)| format!("{label}: {value}")).collect();
    let changes = if changelog.is_empty() { changelog } else { format!("Latest changes:\n{changelog}") };
    let body = [facts.join("\n"), readme, changes]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n");
    let time = [Some(manifest), readme_file, changelog_file, package_file]
        .iter()
        .flatten()
        .filter_map(|file| files::modified(file))
        .max();
    Ok((name, Some((body, time.unwrap_or_else(Time::now)))))
}

/// A changelog as far as its first few releases.
fn head(changelog: &str) -> String {
    let opens_release = |line: &str| {
        let version = line.trim_start_matches(['#', ' ', '[', 'v', 'V', '=']);
        (line.starts_with('#') && line.contains(|c: char| c.is_ascii_digit()))
            || (version.starts_with(|c: char| c.is_ascii_digit())
                && version.split(' ').next().is_some_and(|word| word.matches('.').count() >= 2))
    };
    let mut releases = 0;
    let within = changelog.lines().take(CHANGELOG_LINES).take_while(|line| {
        releases += usize::from(opens_release(line));
        releases <= CHANGELOG_ENTRIES
    });
    within.collect::<Vec<_>>().join("\n").trim().to_owned()
}
