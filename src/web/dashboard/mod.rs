//! The dashboard: its files, its pages and its changes. Whoever uses it acts as the user.

mod changes;
mod graph;
mod history;
mod lists;
mod pages;
mod project;
mod story;
mod view;

pub use changes::change;
pub use pages::look;

macro_rules! assets {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("assets/", $name)))),+]
    };
}

const ASSETS: &[(&str, &str)] = assets![
    "index.html",
    "icon.svg",
    "style.css",
    "app.js",
    "parts.js",
    "dates.js",
    "filters.js",
    "changes.js",
    "memories.js",
    "story.js",
    "history.js",
    "review.js",
    "brief.js",
    "rules.js",
    "health.js",
    "graph.js",
    "activity.js",
    "vendor/cytoscape.min.js",
];

/// A file's type and content. They hold no data, so they need no token.
pub fn asset(path: &str) -> Option<(&'static str, &'static str)> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (name, content) = ASSETS.iter().find(|(name, _)| *name == wanted)?;
    let kind = match name.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((kind, content))
}
