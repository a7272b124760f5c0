//! Tells what the user typed from what the client wrote into a prompt.

/// User records that begin like this were written by the client.
const MACHINE_TEXT: &[&str] = &[
    "<command-name>",
    "<command-message>",
    "<command-args>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "[Request interrupted",
    "[SYSTEM NOTIFICATION",
];

/// Spans that the client adds to what the user typed.
const INJECTED_TAGS: &[&str] =
    &["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "pbg-memory"];

/// Spans that hold another agent's words.
const AGENT_TAGS: &[&str] = &["teammate-message", "agent-message", "cross-session-message"];

/// The client's own commands whose arguments are settings, and not words to the agent.
const SETTING_COMMANDS: &[&str] = &[
    "add-dir",
    "agents",
    "cd",
    "clear",
    "color",
    "compact",
    "config",
    "copy",
    "effort",
    "export",
    "fast",
    "hooks",
    "login",
    "mcp",
    "model",
    "output-style",
    "permissions",
    "plugin",
    "rename",
    "resume",
    "theme",
];

/// What the user typed, of a text that the client may have added to or written entirely.
pub fn typed_part(text: &str) -> String {
    let tags = AGENT_TAGS.iter().chain(INJECTED_TAGS).filter(|_| text.contains('<'));
    let rest = tags.fold(text.to_owned(), |text, tag| take_out(text, tag).0);
    let rest = rest.trim();
    let typed = if rest.starts_with("<command-") { command(rest).unwrap_or_default() } else { rest.to_owned() };
    // What pbg's own commands are given to remember or forget must not live on in a conversation.
    let untyped = MACHINE_TEXT.iter().any(|start| typed.starts_with(start)) || typed.starts_with("/pb-graphiti:");
    if untyped { String::new() } else { typed }
}

/// What other agents sent in a prompt.
pub fn agents_part(text: &str) -> String {
    AGENT_TAGS
        .iter()
        .filter(|_| text.contains('<'))
        .flat_map(|tag| take_out(text.to_owned(), tag).1)
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// A message that came through a channel, and whether that names a person as its sender.
pub fn from_channel(text: &str) -> Option<(String, bool)> {
    let is_a_persons = text.split_once('>')?.0.contains(" user=");
    let message = take_out(text.to_owned(), "channel").1.join("\n\n");
    (!message.is_empty()).then_some((message, is_a_persons))
}

/// A slash command as it was typed, if it has arguments.
fn command(text: &str) -> Option<String> {
    let inside = |tag: &str| take_out(text.to_owned(), tag).1.pop().filter(|inside| !inside.is_empty());
    let (name, arguments) = (inside("command-name")?, inside("command-args")?);
    let name = name.trim_start_matches('/');
    (!SETTING_COMMANDS.contains(&name)).then(|| format!("/{name} {arguments}"))
}

/// The text without a tag's spans, and what each of those held.
pub(super) fn take_out(text: String, tag: &str) -> (String, Vec<String>) {
    let (open, close) = (format!("<{tag}"), format!("</{tag}>"));
    if !text.contains(&open) {
        return (text, Vec::new());
    }
    let (mut kept, mut held, mut rest) = (String::new(), Vec::new(), text.as_str());
    while let Some((before, after)) = rest.split_once(&open) {
        kept.push_str(before);
        if !after.starts_with(['>', ' ']) {
            kept.push_str(&open);
            rest = after;
        } else if let Some((inside, after)) = after.split_once('>').and_then(|(_, body)| body.split_once(&close)) {
            held.push(inside.trim().to_owned());
            rest = after;
        } else {
            return (format!("{kept}{open}{after}"), held);
        }
    }
    (kept + rest, held)
}
